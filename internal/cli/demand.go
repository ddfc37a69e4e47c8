package cli

import (
	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

func demandCommand(conn *connection) *cobra.Command {
	var query events.DemandQuery
	cmd := newView(conn, &cobra.Command{
		Use:     "demand",
		Short:   "Sum up what waits, by queue and shape, and say whether more nodes would help",
		Example: "  allot demand\n  allot demand --partition gpu --json",
		Args:    arguments(0, 0),
	}, func(v *view, _ []string) error {
		reply, err := v.Demand(v.cmd.Context(), query)
		if err != nil {
			return err
		}
		return v.show(reply.Demand, nil, func() string { return text.Demand(reply.Demand, *v.now) })
	})
	cmd.Flags().StringVar(&query.Queue, "queue", "", "only what waits in this `QUEUE`, or under it")
	addPartitionFilter(cmd, &query.Partition)
	return cmd
}
