//go:build linux

package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/ctxutil"
)

const (
	// killTimeout is how long killed processes get to free their memory and devices. After that, other work may start anyway.
	killTimeout = 10 * time.Second
	longestPoll = 200 * time.Millisecond
)

// supervise starts a process, and returns its exit code once nothing of its session is left.
func (c *command) supervise(ctx context.Context, cmd *exec.Cmd) (exitCode int, err error) {
	// Pdeathsig is sent when the thread that started the process exits, so that thread must stay alive.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// Setsid gives the command its own process group, and cuts it off from the agent's terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL, Credential: c.account.credential}
	watchdog, err := startWatchdog()
	if err != nil {
		return 0, err
	}
	defer watchdog.stop()
	captured, err := c.capture(cmd)
	if err != nil {
		return 0, err
	}
	defer captured.finish()
	if c.cgroups != nil {
		limits, err := c.cgroups.confine(cmd, c.marker, c.Resources)
		if err != nil {
			return 0, err
		}
		defer c.removeCgroup(limits)
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if err := cmd.Start(); err != nil {
		return 0, explainStart(err, cmd)
	}
	watchdog.watch(session(cmd.Process.Pid))
	return c.await(ctx, cmd), nil
}

// explainStart adds the likely cause to errors of exec that are misleading on their own.
func explainStart(err error, cmd *exec.Cmd) error {
	_, missing := os.Stat(within(cmd.Dir, cmd.Path))
	switch {
	case errors.Is(err, syscall.ENOENT) && missing == nil:
		return fmt.Errorf("%w: the program is there, but its interpreter is not; look at its #! line and its line ends", err)
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%w: it is a script with no #! line, or a program for another kind of machine", err)
	}
	return err
}

func (c *command) await(ctx context.Context, cmd *exec.Cmd) int {
	all, exited := session(cmd.Process.Pid), make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState has the result
		close(exited)
	}()
	select {
	case <-exited:
	case <-ctx.Done():
	case <-c.warned:
		all.signal(syscall.SIGTERM)
		// A wrapper script dies at once, while the program that it started may still be saving its work.
		select {
		case <-exited:
			poll(ctx, all.gone)
		case <-ctx.Done():
		}
	}
	if !pollAfterKill(func() bool { return !all.signal(syscall.SIGKILL) && isClosed(exited) }) {
		c.logger.Warn("some processes outlast SIGKILL, and keep what they hold", "allocation", c.Allocation, "session", int(all))
	}
	if !isClosed(exited) {
		return exitSignalled + int(syscall.SIGKILL)
	}
	return exitCodeOf(cmd.ProcessState)
}

func (c *command) removeCgroup(limits *cgroup) {
	if limits.ranOutOfMemory() {
		c.notef("the command was killed for want of memory; it asked for %s", c.Resources[events.Memory].Text(events.Memory))
	}
	if err := limits.remove(); err != nil {
		c.logger.Warn("cannot remove a cgroup", "cause", err)
	}
}

func exitCodeOf(state *os.ProcessState) int {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return exitSignalled + int(status.Signal())
	}
	return state.ExitCode()
}

// session is all the processes of a command, identified by the first one's pid. Unlike a process
// group, it includes the groups that a shell or timeout(1) creates. Only setsid leaves it.
type session int

// members ignores zombies, which a container's init process may never reap.
func (s session) members() procfs.Procs {
	all, _ := procfs.AllProcs()
	return slices.DeleteFunc(all, func(p procfs.Proc) bool {
		if id, _ := unix.Getsid(p.PID); id != int(s) {
			return true
		}
		stat, err := p.Stat()
		return err != nil || stat.State == "Z" && stat.NumThreads == 1
	})
}

func (s session) gone() bool { return len(s.members()) == 0 }

// signal sends a signal once to each process group of the session, and reports whether the session had any member.
func (s session) signal(signal syscall.Signal) (found bool) {
	members, groups := s.members(), map[int]bool{int(s): true}
	for _, p := range members {
		if group, err := syscall.Getpgid(p.PID); err == nil && group > 1 {
			groups[group] = true
		}
	}
	for group := range groups {
		_ = syscall.Kill(-group, signal) // it may be gone
	}
	return len(members) > 0
}

// poll reports whether the condition became true before the context ended.
func poll(ctx context.Context, done func() bool) bool {
	for pause := time.Millisecond; !done(); pause = min(2*pause, longestPoll) {
		if ctxutil.Sleep(ctx, pause) != nil {
			return false
		}
	}
	return true
}

func pollAfterKill(done func() bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), killTimeout)
	defer cancel()
	return poll(ctx, done)
}
