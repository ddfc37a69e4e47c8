package cli

import (
	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/natsutil"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/projector/ledger"
)

func whyCommand(conn *connection) *cobra.Command {
	var fix bool
	cmd := &cobra.Command{
		Use:   "why REQUEST",
		Short: "Say why a request waits",
		Long: `Say why a request waits: the cause, the node that comes nearest, who is in the way, which
queues are over their guarantees, what preemption can do, and when it is expected to start.
If its work is being stopped, say why, by when, and whether it will run again.
A request is USER/ID, or just the ID of one of your own.`,
		Example: "  allot why joe/web --fix\n  allot why joe/web --log inputs.jsonl --json",
		Args:    arguments(1, 1),
	}
	v := addViewFlags(cmd)
	cmd.RunE = action(func(_ *cobra.Command, args []string) error {
		id := conn.requestID(args[0])
		v.newLedger = func() (*ledger.Ledger, error) { return ledger.OfRequest(id) } // it has who work is stopped for
		return v.with(conn, func() error {
			if fix {
				return v.showFixes(id, conn)
			}
			return v.showWhy(id)
		})
	})
	cmd.Flags().BoolVar(&fix, "fix", false, "also find the smallest changes that would start it, each tried on a copy of the cluster")
	return cmd
}

func (v *view) showWhy(id events.RequestID) error {
	reply, err := v.Why(v.cmd.Context(), id)
	if err != nil {
		return err
	}
	return v.show(reply.Why, nil, func() string { return text.Why(reply.Why, *v.now) })
}

// showFixes prints an explanation, and then what would start the request.
func (v *view) showFixes(id events.RequestID, conn *connection) error {
	reply, err := v.Fixes(v.cmd.Context(), id)
	if err != nil {
		return err
	}
	if v.cmd.Flags().Changed("server") { // a variable or a credentials file would apply to the commands too
		text.NameServer(reply.Fixes.Fixes, natsutil.WithoutLogins(conn.server))
	}
	result := struct {
		events.Why
		*events.Fixes
	}{reply.Why, reply.Fixes}
	return v.show(result, nil, func() string {
		if reply.State != events.PhaseWaiting {
			return text.Why(reply.Why, *v.now)
		}
		return text.Why(reply.Why, *v.now) + "\n" + text.Fixes(reply, *v.now)
	})
}
