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
)

const (
	// deathPatience is how long killed processes have to free their memory and devices, before other work starts anyway.
	deathPatience = 10 * time.Second
	longestPoll   = 200 * time.Millisecond
)

// supervise starts a process, and returns its exit code once nothing of its session is left.
func (c *command) supervise(ctx context.Context, cmd *exec.Cmd) (exitCode int, err error) {
	// Pdeathsig goes by the thread that started the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// A session is a process group that also has no way to the agent's terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL, Credential: c.account.credential}
	keeper, err := startKeeper()
	if err != nil {
		return 0, err
	}
	defer keeper.dismiss()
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
		defer c.lift(limits)
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if err := cmd.Start(); err != nil {
		return 0, explainStart(err, cmd)
	}
	keeper.watch(session(cmd.Process.Pid))
	return c.await(ctx, cmd), nil
}

// explainStart adds what the system's error leaves out.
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
		_ = cmd.Wait() // its state says all
		close(exited)
	}()
	select {
	case <-exited:
	case <-ctx.Done():
	case <-c.warned:
		all.signal(syscall.SIGTERM)
		// A script dies at once, while the program that it started is still saving its work.
		select {
		case <-exited:
			poll(ctx, all.gone)
		case <-ctx.Done():
		}
	}
	if !pollBriefly(func() bool { return !all.signal(syscall.SIGKILL) && isClosed(exited) }) {
		c.logger.Warn("some processes outlast SIGKILL, and keep what they hold", "allocation", c.Allocation, "session", int(all))
	}
	if !isClosed(exited) {
		return exitSignalled + int(syscall.SIGKILL)
	}
	return exitCodeOf(cmd.ProcessState)
}

func (c *command) lift(limits *cgroup) {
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

// session is all that a command has started, by the id of its first process. It takes
// in the process groups that a shell or timeout(1) makes, and only setsid leaves it.
type session int

// members takes no account of zombies, which a container's first process may never reap.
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

// signal reaches each of the session's groups once, and reports whether it found any member.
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

// poll reports whether a condition came to hold before the context ended.
func poll(ctx context.Context, holds func() bool) bool {
	for pause := time.Millisecond; !holds(); pause = min(2*pause, longestPoll) {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pause):
		}
	}
	return true
}

func pollBriefly(holds func() bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), deathPatience)
	defer cancel()
	return poll(ctx, holds)
}
