// Package cli is the allot command: its flags, its help, and the wiring of the packages that do the work.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/allot/allot/internal/text"
)

const (
	exitOK       = 0
	exitRefused  = 1
	exitBadUsage = 2
)

// Main runs the command that the process was started with, and returns its exit status.
func Main() int {
	// By default Go exits with status 2 after a panic or a fatal error, which a service manager would read as bad usage. Use SIGABRT instead.
	debug.SetTraceback("crash")
	cmd, err := newRoot().ExecuteC()
	if err == nil {
		return exitOK
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	report(cmd, err)
	if _, ran := errors.AsType[failure](err); ran {
		return exitRefused
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "See '%s --help'.\n", cmd.CommandPath())
	return exitBadUsage
}

func newRoot() *cobra.Command {
	var conn connection
	root := &cobra.Command{
		Use:   "allot",
		Short: "Allot decides which work runs on which machine, and says why anything waits.",
		Example: `  allot demo                        # a made-up cluster to look around in
  allot serve --agent               # a real one, of this machine
  allot run --cpu 2 -- hostname`,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return conn.resolve(cmd) },
	}
	conn.addFlags(root)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return withFlagHint(err, cmd.Flags()) })
	addGroup(root, "Run a cluster:", serveCommand(&conn), agentCommand(&conn), demoCommand(&conn), statusCommand(&conn), configCommand(&conn), maintenanceCommand(&conn), bookCommand(&conn), loginCommand(&conn), permissionsCommand(&conn))
	addGroup(root, "Ask for room:", runCommand(&conn), batchCommand(&conn), logsCommand(&conn), execCommand(&conn), submitCommand(&conn), planCommand(&conn), waitCommand(&conn), retryCommand(&conn), updateCommand(&conn), cancelCommand(&conn))
	addGroup(root, "Look:", whyCommand(&conn), queuesCommand(&conn), nodesCommand(&conn), requestsCommand(&conn), bookingsCommand(&conn), watchCommand(&conn))
	addGroup(root, "Sum up:", historyCommand(&conn), allocationsCommand(&conn), usageCommand(&conn), demandCommand(&conn), scaleCommand(&conn))
	addGroup(root, "Logs and traces:", exportCommand(&conn), auditCommand(&conn), repairCommand(), replayCommand(), loadCommand(&conn), simulateCommand(&conn))
	root.AddCommand(schemaCommand(), keeperCommand())
	addVersion(root)
	addCompletion(root, &conn)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// failure is an error from a command that was invoked correctly. Any other error, including cobra's own, is bad usage.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// exitStatus is an error that sets the process's exit status, and prints nothing more.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usageError is bad usage that is detected only after a command has started.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// action makes the RunE of a command. It marks every error except a usageError as a failure.
func action(run func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := run(cmd, args)
		if _, misused := errors.AsType[usageError](err); err == nil || misused {
			return err
		}
		return failure{withAdvice(cmd, err)}
	}
}

// arguments checks the number of arguments, and shows the command's usage line if it is wrong.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("got %s; the form is: %s", text.Count(len(args), "argument"), cmd.UseLine())
		}
		return nil
	}
}

// stopSignals are the signals that stop a command. SIGHUP is among them unless it is ignored, as under nohup.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

// outliveLog lets a server or an agent stop in order after Ctrl-C has ended a tee that had its log.
// It catches SIGPIPE, since commands would inherit a signal that was ignored.
func outliveLog() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// untilInterrupted returns a context that ends at the first of stopSignals. A second signal kills the process.
func untilInterrupted(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancelCause(cmd.Context())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, stopSignals()...)
	go func() {
		defer signal.Stop(signals)
		select {
		case s := <-signals:
			stop(interruption{s})
		case <-ctx.Done():
		}
	}()
	return ctx, func() { stop(nil) }
}

// interruption is the cause of the end of a context from untilInterrupted.
type interruption struct{ signal os.Signal }

func (i interruption) Error() string { return i.signal.String() }
func (i interruption) Unwrap() error { return context.Canceled }

func interruptedBy(ctx context.Context, s os.Signal) bool {
	return errors.Is(context.Cause(ctx), interruption{s})
}

// unlessInterrupted drops the error of a command whose normal end is an interrupt.
func unlessInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		err = nil
	}
	return err
}
