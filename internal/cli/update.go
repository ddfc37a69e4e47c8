package cli

import (
	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

func updateCommand(conn *connection) *cobra.Command {
	var count, priority int
	var out answerPrinter
	cmd := &cobra.Command{
		Use:   "update REQUEST",
		Short: "Change the count or the priority of a request",
		Long: `Change the count or the priority of a request, which keeps its age.
A smaller count drops waiting allocations first, and then releases the newest running ones.`,
		Example: "  allot update web --count 5\n  allot update joe/web --priority 10",
		Args:    arguments(1, 1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			update := events.Update{Request: conn.requestID(args[0])}
			if cmd.Flags().Changed("count") {
				update.Count = &count
			}
			if cmd.Flags().Changed("priority") {
				update.Priority = &priority
			}
			return out.send(cmd, conn, func(cluster *client.Client) (client.Answer, error) {
				return cluster.Update(cmd.Context(), update)
			})
		}),
	}
	cmd.Flags().IntVar(&count, "count", 0, "`N` allocations in all, counting those that have completed")
	cmd.Flags().IntVar(&priority, "priority", 0, "new priority `N`; larger goes first")
	cmd.MarkFlagsOneRequired("count", "priority")
	out.addFlags(cmd)
	return cmd
}
