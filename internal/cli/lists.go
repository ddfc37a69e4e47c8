package cli

import (
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/internal/timetext"
	"github.com/allot/allot/projector/ledger"
)

func queuesCommand(conn *connection) *cobra.Command {
	var query events.QueuesQuery
	cmd := newView(conn, &cobra.Command{
		Use:     "queues",
		Short:   "List the queues, in the order that they would be served",
		Example: "  allot queues\n  allot queues --log inputs.jsonl --config other.yaml",
		Args:    arguments(0, 0),
	}, func(v *view, _ []string) error {
		queues, err := v.Queues(v.cmd.Context(), query)
		return v.show(queues, err, func() string { return text.Queues(queues) })
	})
	cmd.Flags().StringVar(&query.Queue, "queue", "", "only this `QUEUE`, and those under it")
	addPartitionFilter(cmd, &query.Partition)
	return cmd
}

func nodesCommand(conn *connection) *cobra.Command {
	var query events.NodesQuery
	cmd := newView(conn, &cobra.Command{
		Use:     "nodes",
		Short:   "List the nodes, with what is used of each",
		Example: "  allot nodes --partition gpu",
		Args:    arguments(0, 0),
	}, func(v *view, _ []string) error {
		nodes, err := collect(v.Nodes(v.cmd.Context(), query))
		return v.show(nodes, err, func() string { return text.Nodes(nodes) })
	})
	cmd.Flags().BoolVar(&query.All, "all", true, "list lost nodes too; --all=false leaves them out")
	addPartitionFilter(cmd, &query.Partition)
	return cmd
}

func requestsCommand(conn *connection) *cobra.Command {
	var query events.RequestsQuery
	var since pastFlag
	cmd := &cobra.Command{
		Use:     "requests",
		Short:   "List the requests that wait or run, or those that have finished, oldest first",
		Example: "  allot requests --state waiting --queue ml\n  allot requests --owner joe --outcome failed --since 1d",
		Args:    arguments(0, 0),
		PreRunE: func(*cobra.Command, []string) error {
			if since.given() {
				query.From = max(since.at, 1) // 0 would not imply the state
			}
			return events.CheckQuery(&query)
		},
	}
	v := addViewFlags(cmd)
	cmd.RunE = action(func(*cobra.Command, []string) error {
		if query.OfFinished() {
			v.newLedger = ledger.OfFinished
			return v.with(conn, func() error { return v.listFinished(query, &since) })
		}
		return v.with(conn, func() error {
			requests, err := collect(v.Requests(cmd.Context(), query))
			return v.show(requests, err, func() string { return text.Requests(requests, *v.now) })
		})
	})
	addRequestFilters(cmd, &query)
	addPartitionFilter(cmd, &query.Partition)
	cmd.Flags().StringVar((*string)(&query.State), "state", "", "only those in this `STATE`: waiting, running or finished")
	cmd.Flags().StringVar((*string)(&query.Verdict), "verdict", "", "only those that wait with this `VERDICT`, such as no_room or never_fits")
	cmd.Flags().StringVar((*string)(&query.Outcome), "outcome", "", "only those that finished with this `OUTCOME`, such as failed")
	since.addSince(cmd, "only those that finished in the last `DURATION`, such as 90m or 1d, or since a time", positiveDuration(&query.Since, timetext.ParseDurationWithUnit))
	return cmd
}

func (v *view) listFinished(query events.RequestsQuery, since *pastFlag) error {
	if _, err := since.time(*v.now); err != nil {
		return err
	}
	reply, err := v.Finished(v.cmd.Context(), query)
	if err != nil {
		return err
	}
	v.cmd.PrintErr(text.ListTrimmed(reply.Trimmed, time.Local))
	if len(reply.Requests) == 0 {
		v.noteEndBefore(query.From)
		v.noteUnknownQueue(query.Queue)
	}
	return showList(v.cmd, v.asJSON, reply.Requests, func() string { return text.FinishedRequests(reply.Requests, *v.now) })
}

func addRequestFilters(cmd *cobra.Command, query *events.RequestsQuery) {
	cmd.Flags().StringVar(&query.User, "owner", "", "only the requests of this `USER`")
	cmd.Flags().StringVar(&query.App, "app", "", "only those of this `APP`")
	cmd.Flags().StringVar(&query.Queue, "queue", "", "only those in this `QUEUE`, or under it")
	addLabelFlag(cmd, &query.Labels, "only those with this label, as `KEY=VALUE` (repeatable)")
}

func addPartitionFilter(cmd *cobra.Command, partition *string) {
	cmd.Flags().StringVar(partition, "partition", "", "only those on this `PARTITION`")
}

// collect reads all rows. The list is never nil, which JSON would write as null.
func collect[T any](rows iter.Seq2[T, error]) ([]T, error) {
	all := []T{}
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, nil
}
