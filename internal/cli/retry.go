package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

type retrier struct {
	conn   *connection
	id     string
	after  []events.Dependency
	asJSON bool
}

func retryCommand(conn *connection) *cobra.Command {
	r := retrier{conn: conn}
	cmd := &cobra.Command{
		Use:   "retry REQUEST",
		Short: "Run the failed indexes of a request again",
		Long: `Submit a new request for the indexes that have failed, with the same terms and payload, and print its id.
If the request has finished, the indexes that were cancelled, dropped or skipped run too. A gang is retried whole.

A request that was skipped waits for the retry of the one that it needed, if there is one by then.`,
		Example: "  allot retry sweep\n  allot retry report --id report-2 --after mended",
		Args:    arguments(1, 1),
		RunE:    conn.action(r.run),
	}
	cmd.Flags().StringVar(&r.id, "id", "", "`NAME` of the new request (default: the old one's, with -retry1, -retry2 and so on)")
	addAfterFlag(cmd, &r.after)
	cmd.Flags().BoolVar(&r.asJSON, "json", false, "print the decisions as JSON lines")
	return cmd
}

func (r *retrier) run(cmd *cobra.Command, cluster *client.Client, args []string) error {
	retry, err := cluster.PrepareRetry(cmd.Context(), r.conn.requestID(args[0]))
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("id") {
		retry.Request.ID = r.id
	}
	retry.Request.After = append(retry.Request.After, r.after...)
	answer, err := cluster.Submit(cmd.Context(), retry.Request)
	if answer.Rejected != nil {
		return fmt.Errorf("rejected: %w", err)
	} else if err != nil {
		return err
	}
	if !r.asJSON {
		cmd.PrintErr(text.Step(answer.Decisions, answer.Request))
	}
	if retry.Previous != "" && retry.Previous != answer.Request {
		notef(cmd, "allot: %s retried this work before; to run only what that left undone, retry it instead", retry.Previous)
	}
	for _, after := range retry.Dropped {
		notef(cmd, "allot: %s does not wait for the %s of %s, which can no longer come", answer.Request, text.Pick(after.On == events.OnAny, "end", string(after.On)), after.Request)
	}
	return printDetached(cmd, answer, r.asJSON)
}
