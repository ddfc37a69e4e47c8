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
	// markerVariable holds a random word, by which a later agent knows a command's processes.
	markerVariable = "ALLOT_MARKER"
)

// keeper is a process that kills a command's session if the agent dies, which it
// learns from the end of a pipe. The system would kill only the first process.
type keeper struct {
	cmd  *exec.Cmd
	pipe io.Writer
}

func startKeeper() (keeper, error) {
	cmd := exec.Command(shell, "-c", `read id && { read never; kill -s KILL -- "-$id"; pkill -KILL -s "$id"; }`, "allot-keeper")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setsid: true}
	pipe, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	return keeper{cmd, pipe}, err
}

func (k keeper) watch(s session) { fmt.Fprintln(k.pipe, int(s)) }

func (k keeper) dismiss() {
	_ = k.cmd.Process.Kill()
	_ = k.cmd.Wait()
}

// killOrphans ends what is left of an earlier agent's commands: their keepers
// may have died with it, and a process may have left its session.
func (a *agent) killOrphans(markers []string) {
	if len(markers) == 0 {
		return
	}
	a.logger.Warn("the last agent did not stop cleanly; its commands are killed, and count as lost", "commands", len(markers))
	if !pollBriefly(func() bool { return killMarked(markers) == 0 }) {
		a.logger.Warn("some of the last agent's processes outlast SIGKILL")
	}
}

// killMarked also kills the sessions of the marked, for the members that have cleared their environment.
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
