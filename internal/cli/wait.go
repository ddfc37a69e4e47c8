package cli

import (
	"cmp"
	"encoding/json"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

func waitCommand(conn *connection) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "wait REQUEST...",
		Short: "Wait until requests have finished, and exit with their status",
		Long: `Wait until all the requests have finished, and print how each one ended. Ctrl-C leaves them running.

The exit status is 0 only if all of them completed. Otherwise it comes from the first that did not:
the exit code of its first allocation that failed or, if that gave none, 1.`,
		Example: "  allot wait sweep\n  allot wait prepare joe/train --json",
		Args:    arguments(1, math.MaxInt),
		RunE: conn.action(func(cmd *cobra.Command, cluster *client.Client, args []string) error {
			for _, arg := range args { // a mistyped name must not come to light only after hours
				if _, err := cluster.Find(cmd.Context(), conn.requestID(arg)); err != nil {
					return err
				}
			}
			var status exitStatus
			for _, arg := range args {
				result, err := waitFor(cmd, cluster, conn.requestID(arg))
				if err == nil {
					err = showEnd(cmd, result, asJSON)
				}
				if err != nil {
					return err
				}
				if result.Outcome != events.OutcomeCompleted {
					status = cmp.Or(status, failureStatus(*cmp.Or(result.ExitCode, new(0))))
				}
			}
			if status == exitOK {
				return nil
			}
			return status
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each request")
	return cmd
}

func waitFor(cmd *cobra.Command, cluster *client.Client, id events.RequestID) (events.Finished, error) {
	if reply, err := cluster.Why(cmd.Context(), id); err == nil && reply.State != events.PhaseFinished {
		cause, _, _ := strings.Cut(text.Why(reply.Why, max(reply.Time, wallClock())), "\n")
		cmd.PrintErrln("allot: " + strings.Replace(cause, " is not waiting: it has ", " has ", 1))
	}
	return cluster.WaitResult(cmd.Context(), id)
}

func showEnd(cmd *cobra.Command, result events.Finished, asJSON bool) error {
	if asJSON {
		line, err := json.Marshal(result)
		return cmp.Or(err, show(cmd, text.SafeJSON(line)+"\n"))
	}
	return show(cmd, text.Safe(text.Detail(events.Decision{Fact: &result}))+"\n")
}

// failureStatus is the exit status for work that did not complete. A process can only report one byte, and 256 would read as success.
func failureStatus(exitCode int) exitStatus { return exitStatus(cmp.Or(exitCode&0xff, exitRefused)) }
