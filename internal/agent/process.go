//go:build linux

package agent

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/allot/allot/events"
)

const (
	// deathPatience is how long killed processes have to free their memory and devices, before other work starts anyway.
	deathPatience = 10 * time.Second
	longestPoll   = 200 * time.Millisecond
)

// supervise starts a process, and returns its exit code once nothing of its group is left.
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
		return 0, err
	}
	keeper.watch(group(cmd.Process.Pid))
	return c.await(ctx, cmd), nil
}

func (c *command) await(ctx context.Context, cmd *exec.Cmd) int {
	g, exited := group(cmd.Process.Pid), make(chan struct{})
	go func() {
		_ = cmd.Wait() // its state says all
		close(exited)
	}()
	select {
	case <-exited:
	case <-ctx.Done():
	case <-c.warned:
		g.signal(syscall.SIGTERM)
		// A script dies at once, while the program that it started is still saving its work.
		select {
		case <-exited:
			poll(ctx, g.gone)
		case <-ctx.Done():
		}
	}
	g.signal(syscall.SIGKILL)
	if !pollBriefly(func() bool { return isClosed(exited) && g.gone() }) {
		c.logger.Warn("some processes outlast SIGKILL, and keep what they hold", "allocation", c.Allocation, "group", int(g))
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

// group is a process group, by the id of its leader.
type group int

func (g group) signal(s syscall.Signal) { _ = syscall.Kill(-int(g), s) } // it may be gone

// gone takes no account of zombies, which a container's first process may never reap.
func (g group) gone() bool {
	if errors.Is(syscall.Kill(-int(g), 0), syscall.ESRCH) {
		return true
	}
	all, _ := procfs.AllProcs()
	return !slices.ContainsFunc(all, func(p procfs.Proc) bool {
		stat, err := p.Stat()
		return err == nil && stat.PGRP == int(g) && stat.State != "Z"
	})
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
