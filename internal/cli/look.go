package cli

import (
	"iter"

	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

func whyCommand(conn *connection) *cobra.Command {
	var fix bool
	cmd := newView(conn, &cobra.Command{
		Use:   "why REQUEST",
		Short: "Say why a request waits",
		Long: `Say why a request waits: the cause, the node that comes nearest, who is in the way, its
reservation and expected start, what preemption can do, and what every other node lacks.
A request is USER/ID, or just the ID of one of your own.`,
		Example: "  allot why joe/web --fix\n  allot why joe/web --log inputs.jsonl --json",
		Args:    arguments(1, 1),
	}, func(v view, args []string) error {
		if fix {
			return v.showFixes(conn.requestID(args[0]))
		}
		reply, err := v.Why(v.cmd.Context(), conn.requestID(args[0]))
		if err != nil {
			return err
		}
		return v.show(reply.Why, func() string { return text.Why(reply.Why, v.now) })
	})
	cmd.Flags().BoolVar(&fix, "fix", false, "also find the smallest changes that would start it now, each tried on a copy of the cluster")
	return cmd
}

func queuesCommand(conn *connection) *cobra.Command {
	var query events.QueuesQuery
	cmd := newView(conn, &cobra.Command{
		Use:     "queues",
		Short:   "List the queues, in the order that they would be served",
		Example: "  allot queues\n  allot queues --log inputs.jsonl --config other.yaml",
		Args:    arguments(0, 0),
	}, func(v view, _ []string) error {
		queues, err := v.Queues(v.cmd.Context(), query)
		if err != nil {
			return err
		}
		return v.show(queues, func() string { return text.Queues(queues) })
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
	}, func(v view, _ []string) error {
		nodes, err := collect(v.Nodes(v.cmd.Context(), query))
		if err != nil {
			return err
		}
		return v.show(nodes, func() string { return text.Nodes(nodes) })
	})
	cmd.Flags().BoolVar(&query.All, "all", false, "list lost nodes too")
	addPartitionFilter(cmd, &query.Partition)
	return cmd
}

func requestsCommand(conn *connection) *cobra.Command {
	var query events.RequestsQuery
	cmd := newView(conn, &cobra.Command{
		Use:     "requests",
		Short:   "List the requests that wait or run, oldest first",
		Example: "  allot requests --state waiting --queue ml",
		Args:    arguments(0, 0),
		PreRunE: func(*cobra.Command, []string) error { return events.CheckQuery(&query) },
	}, func(v view, _ []string) error {
		requests, err := collect(v.Requests(v.cmd.Context(), query))
		if err != nil {
			return err
		}
		return v.show(requests, func() string { return text.Requests(requests, v.now) })
	})
	addRequestFilters(cmd, &query)
	addPartitionFilter(cmd, &query.Partition)
	cmd.Flags().StringVar((*string)(&query.State), "state", "", "only those in this `STATE`: waiting or running")
	cmd.Flags().StringVar((*string)(&query.Verdict), "verdict", "", "only those that wait with this `VERDICT`, such as no_room or never_fits")
	return cmd
}

func addRequestFilters(cmd *cobra.Command, query *events.RequestsQuery) {
	cmd.Flags().StringVar(&query.User, "owner", "", "only the requests of this `USER`")
	cmd.Flags().StringVar(&query.App, "app", "", "only those of this `APP`")
	cmd.Flags().StringVar(&query.Queue, "queue", "", "only those in this `QUEUE`, or under it")
}

func addPartitionFilter(cmd *cobra.Command, partition *string) {
	cmd.Flags().StringVar(partition, "partition", "", "only those on this `PARTITION`")
}

// collect never returns a nil list, which JSON would write as null.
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
