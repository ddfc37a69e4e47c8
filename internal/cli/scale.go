package cli

import (
	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

func scaleCommand(conn *connection) *cobra.Command {
	query := events.ScaleQuery{Resources: events.Resources{}, Attributes: events.Map[events.Values]{}}
	cmd := newView(conn, &cobra.Command{
		Use:   "scale",
		Short: "Say how many more nodes of one shape would be used",
		Long: `Say how many more nodes of one shape would be used.

The nodes join a copy of the cluster, one after another, and the real rules place the waiting work.
The answer is the fewest that start all that any number of them would. No node is really added.`,
		Example: `  allot scale --cpu 8 --memory 32Gi
  allot scale --cpu 64 --memory 512Gi --gpu 8 --partition gpu --attribute model=H100
  allot scale --like n1 --max 20 --json`,
		Args:    arguments(0, 0),
		PreRunE: func(*cobra.Command, []string) error { return checkScale(&query) },
	}, func(v *view, _ []string) error {
		reply, err := v.Scale(v.cmd.Context(), query)
		return v.show(reply, err, func() string { return text.Scale(reply) })
	})
	flags, resources := cmd.Flags(), resourceFlags(query.Resources)
	flags.Func("cpu", "`CORES` that each new node offers", resources.named(events.CPU))
	flags.Func("memory", "`SIZE` of memory that it offers, such as 32Gi", resources.named(events.Memory))
	flags.Func("gpu", "`DEVICES` that it offers", resources.named(events.GPU))
	flags.Func("disk", "`SIZE` of disk that it offers", resources.named(events.Disk))
	flags.Func("resource", "`NAME=AMOUNT` of any resource that it offers (repeatable)", resources.pair)
	flags.StringVar(&query.Like, "like", "", "copy the resources, partition and attributes of this `NODE`, which may be lost")
	flags.Func("attribute", "`NAME=A,B` that each new node has, such as rack=r2 (repeatable)", attributeFlag(query.Attributes))
	flags.StringVar(&query.Partition, "partition", "", "`NAME` of the partition that the nodes join")
	flags.IntVar(&query.Max, "max", events.MaxScaleNodes, "try at most `N` nodes")
	return cmd
}

// checkScale refuses a query as bad usage, in the words of the flags.
func checkScale(q *events.ScaleQuery) error {
	switch {
	case q.Like == "" && len(q.Resources) == 0:
		return usagef("say what the new nodes offer, as in --cpu 8 --memory 32Gi, or copy a node with --like NODE")
	case q.Like != "" && len(q.Resources) > 0:
		return usagef("give either --like or the resources")
	case q.Max < 1:
		return usagef("--max must be at least 1")
	}
	return events.CheckQuery(q)
}
