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
		Short: "Show a request's decisions, and how long it waited for each reason",
		Long: `Show every decision about a request, as far back as the log is kept, and the time that it
waited under each verdict. A request is USER/ID, or just the ID of one of your own.`,
		Example: "  allot history joe/web\n  allot history joe/web --log inputs.jsonl --json",
		Args:    arguments(1, 1),
	}
	v := addViewFlags(cmd)
	cmd.RunE = action(func(_ *cobra.Command, args []string) error {
		query.Request = conn.requestID(args[0])
		v.newLedger = func() (*ledger.Ledger, error) { return ledger.OfRequest(query.Request) }
		return v.with(conn, func() error {
			reply, err := v.History(cmd.Context(), query)
			return v.show(reply, err, func() string { return text.History(reply, all, time.Local) })
		})
	})
	cmd.Flags().Uint64Var(&query.Accepted, "accepted", 0, "if the id has been reused, show the request that decision `N` accepted (default: the latest)")
	cmd.Flags().BoolVar(&all, "all", false, "list every decision, however many there are of one kind")
	return cmd
}
