package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

const (
	// serverGrace is how long to wait for a server to come up, as when a script has only just started it.
	serverGrace = 3 * time.Second
	// exitSignalled plus a signal's number is the exit status that shells report for that signal.
	exitSignalled = 128
)

type runFlags struct {
	requestFlags
	env            map[string]string
	detach, asJSON bool
}

func runCommand(conn *connection) *cobra.Command {
	flags := runFlags{env: map[string]string{}}
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command on the cluster, with its output and its exit status",
		Long: `Run a command on the cluster, with its output and its exit status.

The request asks for 1 cpu by default. If it has to wait, run says why, and when it is expected to
start. The command runs with no shell and no input, in the current folder if the node has it.
Ctrl-C cancels it: the command gets SIGTERM, and has its grace to stop. A second Ctrl-C kills it.`,
		Example: `  allot run -- hostname
  allot run --gpu 1 --memory 16Gi --env EPOCHS=3 -- python train.py
  allot run --gpu 8 --count 4 --gang --detach -- ./train.sh
  allot run --array 0-99%8 --retries 1 --time 2h --after prepare -- ./trial.sh`,
		RunE: action(func(cmd *cobra.Command, argv []string) error {
			request, err := flags.commandRequest(cmd, argv)
			if err != nil {
				return err
			}
			for began, reached := time.Now(), false; ; time.Sleep(serverGrace / 30) {
				err := conn.withClient(func(cluster *client.Client) error {
					reached = true
					return flags.run(cmd, cluster, request)
				})
				if reached || !errors.Is(err, client.ErrNoServer) || time.Since(began) > serverGrace {
					return err
				}
			}
		}),
	}
	flags.add(cmd)
	cmd.Flag("payload").Usage = "not allowed here, since the command is the payload; use submit to send other `TEXT`"
	cmd.Flags().Func("env", "`NAME=VALUE` for the command, or NAME to pass on your own (repeatable)", flags.variable)
	cmd.Flags().BoolVarP(&flags.detach, "detach", "d", false, "print the request's id and return; see 'allot logs'")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "report progress as JSON lines of decisions")
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func (f *runFlags) variable(pair string) error {
	name, value, known := strings.Cut(pair, "=")
	if !known {
		value, known = os.LookupEnv(name)
		if !known {
			return errors.New("it is not set here; give NAME=VALUE")
		}
	}
	f.env[name] = value
	return nil
}

func (f *runFlags) commandRequest(cmd *cobra.Command, argv []string) (request events.Request, err error) {
	if len(argv) == 0 {
		return request, usagef("say what to run; the form is: %s", cmd.UseLine())
	}
	if cmd.Flags().Changed("payload") {
		return request, usagef("the command is the payload; to send another, use 'allot submit --payload'")
	}
	cwd, _ := os.Getwd() // with none, the node picks the folder
	f.given.Payload, err = events.Command{Argv: argv, Cwd: cwd, Env: f.env}.Payload()
	if err != nil {
		return request, usagef("the command cannot be sent: %w", err)
	}
	if _, given := f.given.Resources[events.CPU]; !given {
		f.given.Resources[events.CPU] = events.Unit
	}
	return f.request(cmd, wallClock())
}

func (f *runFlags) run(cmd *cobra.Command, cluster *client.Client, request events.Request) error {
	signals := catchStops()
	defer signal.Stop(signals)
	// A signal does not interrupt Submit, since the cancel could then be stored before the request.
	answer, err := cluster.Submit(cmd.Context(), request)
	if answer.Rejected != nil {
		return fmt.Errorf("rejected: %w", err)
	}
	j := newJob(cmd, cluster, events.NewRequestID(cluster.Name(), request.ID))
	j.live, j.foreground, j.asJSON = true, true, f.asJSON
	if answer.Duplicate {
		j.notef("%s was submitted before, and is not started again", j.id)
	}
	switch {
	case len(signals) > 0:
		return j.abandon(signals, signalStatus(<-signals))
	case err != nil:
		return err
	case f.detach:
		return printDetached(cmd, answer, f.asJSON)
	}
	return j.attend(answer, signals)
}

// printDetached prints the id of a request that was just submitted. It fails if that request will never run.
func printDetached(cmd *cobra.Command, answer client.Answer, asJSON bool) (err error) {
	if asJSON {
		err = writeDecisions(cmd.OutOrStdout(), answer.Decisions)
	} else {
		err = show(cmd, string(answer.Request)+"\n")
	}
	if answer.Outcome == events.OutcomeTimedOut {
		return fmt.Errorf("%s could not start in the time that it may wait", answer.Request)
	} else if answer.Duplicate && answer.Outcome != "" {
		return fmt.Errorf("%s has ended (%s); to run it again, give another --id", answer.Request, answer.Outcome)
	} else if answer.Outcome == events.OutcomeSkipped {
		return skipped(answer)
	}
	return err
}

func skipped(answer client.Answer) error {
	var because events.RequestID
	for _, d := range answer.Decisions {
		if finished, ok := d.Fact.(*events.Finished); ok && finished.Request == answer.Request {
			because = finished.Because
		}
	}
	return errors.New(skipNote(answer.Request, because))
}

func skipNote(id, because events.RequestID) string {
	return fmt.Sprintf("%s is skipped, since %s did not end as --after requires", id, because)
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

// attend follows a request that was just submitted. It cancels the request at a signal, or if the output cannot be written.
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
		} else if _, cannotWrite := errors.AsType[*fs.PathError](err); cannotWrite {
			return j.abandon(signals, err)
		} else if err != nil {
			return fmt.Errorf("lost track of %s, which may still run: %w", j.id, err)
		}
		return j.result()
	case s := <-signals:
		return cmp.Or[error](j.interrupt(signals, done), signalStatus(s))
	}
}
