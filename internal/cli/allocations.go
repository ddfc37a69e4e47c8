package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/internal/timetext"
	"github.com/allot/allot/projector/ledger"
)

func allocationsCommand(conn *connection) *cobra.Command {
	var query events.AllocationsQuery
	var period pastPeriod
	cmd := &cobra.Command{
		Use:   "allocations",
		Short: "List who held what, on which node and when",
		Long: `List allocations in the order that they started, as far back as the log is kept.
With --from or --to, list those that ran at any time in that period, even if they began before it or still run.
With only --at, list those that ran at that moment. To see also how they ended, give that time as both --from and --to.`,
		Example: `  allot allocations --node n7 --at 2026-03-01T09:00
  allot allocations --queue ml --from 2026-03-01 --to 2026-03-02 --json
  allot allocations --running --owner joe`,
		Args: arguments(0, 0),
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("request") {
				query.Request = conn.requestID(string(query.Request))
			}
			return events.CheckQuery(&query)
		},
	}
	v := addViewFlags(cmd)
	v.newLedger = ledger.OfAllocations
	cmd.RunE = action(func(*cobra.Command, []string) error {
		return v.with(conn, func() error { return v.listAllocations(query, &period) })
	})
	period.from.add(cmd, "from", "only those that ran at or after this `TIME`, such as "+timetext.PastForms)
	period.to.add(cmd, "to", "only those that ran before this `TIME`")
	cmd.Flags().BoolVar(&query.Running, "running", false, "only those that have not ended")
	cmd.Flags().StringVar(&query.Node, "node", "", "only those on this `NODE`")
	cmd.Flags().StringVar(&query.Queue, "queue", "", "only those in this `QUEUE`, or under it")
	cmd.Flags().StringVar(&query.User, "owner", "", "only those of this `USER`")
	cmd.Flags().StringVar((*string)(&query.Request), "request", "", "only those of this `REQUEST`")
	return cmd
}

func (v *view) listAllocations(query events.AllocationsQuery, period *pastPeriod) (err error) {
	if query.From, query.To, err = period.times(*v.now); err != nil {
		return err
	}
	switch {
	case !v.cmd.Flags().Changed("at") || period.to.given():
	case period.from.given():
		query.To = max(query.From, *v.now) + 1 // a From of 0 alone would be no period
	default:
		query.Running = true // a log file is cut at that moment, so the query does not name it
	}
	reply, err := v.Allocations(v.cmd.Context(), query)
	if err != nil {
		return err
	}
	v.cmd.PrintErr(text.ListTrimmed(reply.Trimmed, time.Local))
	if len(reply.Allocations) == 0 {
		v.noteEndBefore(query.From)
		v.noteUnknownQueue(query.Queue)
		v.noteUnknownNode(query.Node)
	}
	return showList(v.cmd, v.asJSON, reply.Allocations, func() string { return text.Allocations(reply.Allocations, *v.now, time.Local) })
}

// noteUnknownQueue says why a list of the past may be empty. It is no error, since the queue may have existed once.
func (v *view) noteUnknownQueue(name string) {
	if name == "" {
		return
	}
	if _, err := v.Queues(v.cmd.Context(), events.QueuesQuery{Queue: name}); refusedWith(err, events.CodeNotFound) {
		notef(v.cmd, "there is no queue %q; one that is gone, or that shares its name, needs its path", name)
	}
}

// noteUnknownNode is noteUnknownQueue for a node.
func (v *view) noteUnknownNode(name string) {
	if name == "" {
		return
	}
	if _, err := v.Node(v.cmd.Context(), name); refusedWith(err, events.CodeNotFound) {
		notef(v.cmd, "there is no node %q; check its spelling", name)
	}
}
