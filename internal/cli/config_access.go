package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// warnOfLostAccess names the leaves whose work waits for a partition that a config does not give them. The config is
// not refused, or any user could keep a partition by keeping a request queued. A failure to ask is not reported.
func warnOfLostAccess(cmd *cobra.Command, views client.Views, config *events.Config) {
	if !slices.ContainsFunc(config.Queues, limitsPartitions) {
		return
	}
	rows, _ := views.Queues(cmd.Context(), events.QueuesQuery{})
	policy := state.NewPolicy(config)
	for _, row := range rows {
		leaf, waiting := policy.Lookup(row.Queue), row.Pending+row.Blocked
		if row.Leaf && waiting > 0 && leaf != nil && !policy.CanRun(leaf, row.Partition) {
			notef(cmd, "warning: under this config, %s has no access to the partition %s, so the %s that it has queued there cannot start",
				row.Queue, row.Partition, text.Count(waiting, "allocation"))
		}
	}
}

func limitsPartitions(q events.Queue) bool {
	return q.Partitions != nil || q.Template != nil && limitsPartitions(*q.Template) || slices.ContainsFunc(q.Queues, limitsPartitions)
}
