package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/projector/ledger"
)

func historyCommand(conn *connection) *cobra.Command {
	var query events.HistoryQuery
	var all bool
	cmd := &cobra.Command{
		Use:   "history REQUEST",
		Short: "Tell a request's story, and how long it waited for what",
		Long: `Tell a request's story, as far back as the log is kept: every decision about it, and the
time that it spent under each verdict. A request is USER/ID, or just the ID of one of your own.`,
		Example: "  allot history joe/web\n  allot history joe/web --log inputs.jsonl --json",
		Args:    arguments(1, 1),
	}
	v := addViewFlags(cmd)
	cmd.RunE = action(func(_ *cobra.Command, args []string) error {
		query.Request = conn.requestID(args[0])
		v.newLedger = func() (*ledger.Ledger, error) { return ledger.OfRequest(query.Request) }
		return v.with(conn, func() error {
			reply, err := v.History(cmd.Context(), query)
			if err != nil {
				return err
			}
			return v.show(reply, func() string { return text.History(reply, all, time.Local) })
		})
	})
	cmd.Flags().Uint64Var(&query.Accepted, "accepted", 0, "if the id has been used again, the request that decision `N` accepted, and not the latest")
	cmd.Flags().BoolVar(&all, "all", false, "list every decision, however many there are of one kind")
	return cmd
}
