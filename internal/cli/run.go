package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// exitSignalled plus a signal's number is the exit status that shells report for that signal.
const exitSignalled = 128

type runFlags struct {
	commandFlags
	inputFlags
	detach bool
}

func runCommand(conn *connection) *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command on the cluster, with its output and its exit status",
		Long: `Run a command on the cluster, with its output and its exit status.

The request asks for 1 cpu by default. If it has to wait, run says why, and when it is expected to
start. The command runs with no shell, in the current folder. It gets standard input if that is a
pipe or a file, and with --pty it gets a terminal.

Ctrl-C cancels it: the command gets SIGTERM, and has its grace to stop. A second Ctrl-C kills it.`,
		Example: `  allot run -- hostname
  allot run --gpu 1 --memory 16Gi --env EPOCHS=3 -- python train.py
  allot run --gpu 1 --pty -- bash
  zcat reads.gz | allot run -- wc -l
  allot run --gpu 8 --count 4 --gang --detach -- ./train.sh
  allot run --array 0-99%8 --retries 1 --time 2h --after prepare -- ./trial.sh`,
		RunE: action(func(cmd *cobra.Command, argv []string) error {
			command, err := flags.command(cmd, argv)
			if err != nil {
				return err
			}
			request, err := flags.commandRequest(cmd, command)
			if err != nil {
				return err
			}
			return conn.withClientOnceServed(func(cluster *client.Client) error { return flags.run(cmd, cluster, request) })
		}),
	}
	flags.add(cmd)
	flags.addInputFlags(cmd)
	cmd.Flags().BoolVarP(&flags.detach, "detach", "d", false, "print the request's id and return; see 'allot logs'")
	cmd.Flags().SetInterspersed(false)
	return cmd
}

// command returns what to run. [commandFlags.commandRequest] adds its surroundings.
func (f *runFlags) command(cmd *cobra.Command, argv []string) (events.Command, error) {
	command := events.Command{Argv: argv}
	if len(argv) == 0 {
		return command, usagef("say what to run; the form is: %s", cmd.UseLine())
	}
	if !f.detach {
		f.connect(&command)
	}
	if f.pty {
		return command, f.prepareTerminal(cmd)
	}
	return command, nil
}

func (f *runFlags) run(cmd *cobra.Command, cluster *client.Client, request events.Request) error {
	signals := catchStops()
	defer signal.Stop(signals)
	if f.pty {
		signal.Notify(signals, syscall.SIGQUIT) // which would otherwise leave the terminal raw
	}
	// A signal does not interrupt Submit, since the cancel could then be stored before the request.
	answer, err := submitRun(cmd.Context(), cluster, request)
	if answer.Rejected != nil {
		return fmt.Errorf("rejected: %w", err)
	}
	j := newJob(cmd, cluster, events.NewRequestID(cluster.Name(), request.ID))
	defer j.console.Close()
	j.live, j.foreground, j.asJSON = true, true, f.asJSON
	if answer.Duplicate {
		j.notef("%s was submitted before, and is not started again", j.id)
	}
	if err == nil {
		for _, warning := range requestWarnings(cmd.Context(), cluster.Views, &request) {
			j.notef("%s", warning)
		}
	}
	f.attachToRun(j, answer)
	f.noteOutputFile(j, answer)
	switch {
	case len(signals) > 0:
		return j.abandon(signals, signalStatus(<-signals))
	case err != nil:
		return err
	case f.detach:
		return reportDetached(cmd, cluster, request, answer, f.asJSON)
	}
	return j.attend(answer, signals)
}

// noteOutputFile says where the output goes. With --detach that is only for a person, since a script wants just the id.
func (f *runFlags) noteOutputFile(j *job, answer client.Answer) {
	j.toFile = f.output != ""
	if j.toFile && answer.Request != "" && (!f.detach || term.IsTerminal(int(os.Stderr.Fd()))) {
		j.progress(text.Safe("output goes to " + text.OutputFiles(f.output, j.id)))
	}
}

// catchStops returns the signals that cancel a run. It also ignores SIGPIPE, so that writing to a closed stdout returns an error.
func catchStops() chan os.Signal {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, stopSignals()...)
	signal.Ignore(syscall.SIGPIPE)
	return signals
}

func signalStatus(s os.Signal) exitStatus {
	number, _ := s.(syscall.Signal)
	return exitStatus(exitSignalled + int(number))
}

// attend follows a request that was just submitted. It cancels the request at a signal, or if its output cannot be written or its input read.
func (j *job) attend(answer client.Answer, signals chan os.Signal) error {
	done := make(chan error, 1)
	go func() {
		if answer.Duplicate {
			done <- j.followHistory(j.cmd.Context())
		} else {
			done <- j.follow(j.cmd.Context(), answer.Decisions, answer.N)
		}
	}()
	select {
	case err := <-done:
		if errors.Is(err, syscall.EPIPE) {
			return j.abandon(signals, signalStatus(syscall.SIGPIPE))
		} else if errors.As(err, new(*fs.PathError)) || errors.As(err, new(inputError)) {
			return j.abandon(signals, err)
		} else if err != nil {
			return fmt.Errorf("lost track of %s, which may still run: %w", j.id, err)
		}
		return j.result()
	case s := <-signals:
		return cmp.Or[error](j.interrupt(s, signals, done), signalStatus(s))
	}
}
