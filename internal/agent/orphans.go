//go:build linux

package agent

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const (
	shell = "/bin/sh"
	// markerVariable holds a random string, by which a later agent recognises a command's processes.
	markerVariable = "ALLOT_MARKER"
)

// watchdog is a process that kills a command's whole session if the agent dies, which it detects when
// a pipe closes. Pdeathsig alone would kill only the command's first process.
type watchdog struct {
	cmd  *exec.Cmd
	pipe io.Writer
}

func startWatchdog() (watchdog, error) {
	cmd := exec.Command(shell, "-c", `read id && { read never; kill -s KILL -- "-$id"; pkill -KILL -s "$id"; }`, "allot-keeper")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setsid: true}
	pipe, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	return watchdog{cmd, pipe}, err
}

func (w watchdog) watch(s session) { fmt.Fprintln(w.pipe, int(s)) }

func (w watchdog) stop() {
	_ = w.cmd.Process.Kill()
	_ = w.cmd.Wait()
}

// killOrphans kills what is left of an earlier agent's commands. Their watchdogs may have died with that agent, and a process may have left its session.
func (a *agent) killOrphans(markers []string) {
	if len(markers) == 0 {
		return
	}
	a.logger.Warn("the last agent did not stop cleanly; its commands are killed, and count as lost", "commands", len(markers))
	if !pollAfterKill(func() bool { return killMarked(markers) == 0 }) {
		a.logger.Warn("some of the last agent's processes outlast SIGKILL")
	}
}

// killMarked kills the whole session of each process that has a marker, since other members may have cleared their environment.
func killMarked(markers []string) (found int) {
	marked := func(variable string) bool {
		marker, ok := strings.CutPrefix(variable, markerVariable+"=")
		return ok && slices.Contains(markers, marker)
	}
	all, _ := procfs.AllProcs()
	for _, p := range all {
		env, _ := p.Environ()
		if !slices.ContainsFunc(env, marked) {
			continue
		}
		if leader, err := unix.Getsid(p.PID); err == nil && leader > 1 {
			found++
			session(leader).signal(syscall.SIGKILL)
		}
	}
	return found
}
