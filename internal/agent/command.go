//go:build linux

package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/agent/spool"
	"github.com/allot/allot/internal/text"
)

// Exit codes, as a shell gives them.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitSignalled = 128
)

// command runs one allocation's payload, and produces its exit code.
type command struct {
	*agent
	events.AllocationView
	marker string
	output *spool.Entry
	// warned is closed when the allocation is told to stop.
	warned <-chan struct{}
}

func (a *agent) run(ctx context.Context, allocation events.AllocationView) int {
	c := &command{agent: a, AllocationView: allocation, marker: rand.Text(), warned: a.stopSignal(ctx, allocation.Allocation)}
	c.output = a.spool.Begin(c.Allocation, c.Started, c.marker)
	a.logger.Info("starting", "allocation", c.Allocation, "resources", text.Resources(c.Resources))
	exitCode, err := c.execute(ctx)
	if err != nil {
		c.notef("cannot start the command: %v", err)
		exitCode = exitCannotRun
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
			exitCode = exitNotFound
		}
	}
	if ctx.Err() != nil || isClosed(c.warned) {
		a.logger.Info("stopped", "allocation", c.Allocation)
		c.output.End(nil)
	} else {
		c.output.End(&exitCode) // before logging, so that a logged exit code survives a crash
		a.logger.Info("ended", "allocation", c.Allocation, "exit_code", exitCode)
	}
	return exitCode
}

func (a *agent) preempt(ctx context.Context, allocation events.AllocationView) bool {
	a.logger.Info("told to stop", "allocation", allocation.Allocation, "reason", allocation.Stopping)
	close(a.stopSignal(ctx, allocation.Allocation))
	return true
}

// notef writes a message for the owner to the command's stderr.
func (c *command) notef(format string, args ...any) {
	c.output.Write(true, fmt.Appendf(nil, "allot: %s: %s\n", c.Node, text.Safe(fmt.Sprintf(format, args...))))
}

// execute returns an error only if the command could not start.
func (c *command) execute(ctx context.Context) (exitCode int, err error) {
	spec, err := events.ParseCommand(c.Payload)
	if err != nil {
		return 0, err
	}
	dir, cleanup, err := c.workDir(ctx, spec.Cwd)
	if err != nil {
		return 0, err
	}
	defer cleanup()
	env := c.environment(c.AllocationView, spec.Env, c.marker)
	env["PWD"] = dir
	program, err := findProgram(spec.Argv[0], dir, env.path())
	if err != nil {
		return 0, err
	}
	return c.supervise(ctx, &exec.Cmd{Path: program, Args: spec.Argv, Dir: dir, Env: env.list()})
}

// workDir returns the wanted folder if the command can enter it. Otherwise it returns a new empty one, where
// a command meant for another folder can do no harm. cleanup deletes the new folder if it is still empty.
func (c *command) workDir(ctx context.Context, wanted string) (dir string, cleanup func(), err error) {
	if filepath.IsAbs(wanted) {
		// Any other error, such as running out of file descriptors, is no reason to run elsewhere.
		if err := c.tryEnter(ctx, wanted); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.ENOTDIR) {
			return wanted, func() {}, err
		}
	}
	dir, err = os.MkdirTemp("", "allot-")
	if err != nil {
		return "", nil, err
	}
	if wanted != "" {
		c.notef("%s has no way into %s, so the command runs in %s", c.account.Username, wanted, dir)
	}
	return dir, func() { _ = os.Remove(dir) }, c.account.chown(func(uid, gid int) error { return os.Chown(dir, uid, gid) })
}

// tryEnter starts a shell in a folder as the command's user, since only the kernel knows for sure what that user may do.
func (c *command) tryEnter(ctx context.Context, dir string) error {
	probe := exec.CommandContext(ctx, shell, "-c", ":")
	probe.Dir, probe.Env, probe.SysProcAttr = dir, []string{}, &syscall.SysProcAttr{Credential: c.account.credential}
	return probe.Run()
}

// findProgram is exec.LookPath with the command's folder and PATH, in place of the agent's.
func findProgram(name, dir string, path []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, folder := range path {
		if program, err := exec.LookPath(within(dir, filepath.Join(folder, name))); err == nil {
			return program, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// stopSignal returns an allocation's channel, which lasts until the context ends. Both run and preempt use it, in either order.
func (a *agent) stopSignal(ctx context.Context, id events.AllocationID) chan struct{} {
	channel, _ := a.stopSignals.LoadOrStore(id, make(chan struct{}))
	context.AfterFunc(ctx, func() { a.stopSignals.CompareAndDelete(id, channel) })
	return channel.(chan struct{})
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
