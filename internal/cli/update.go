package cli

import (
	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

func updateCommand(conn *connection) *cobra.Command {
	var count, priority, maxRunning int
	var unblock bool
	var guards guardFlag
	var out answerPrinter
	cmd := &cobra.Command{
		Use:   "update REQUEST",
		Short: "Change a request that waits or runs",
		Long: `Change a request that waits or runs. It keeps its age.
A smaller count drops waiting allocations first, and then releases the newest running ones. A smaller --max-running stops no work.`,
		Example: "  allot update web --count 5\n  allot update joe/web --priority 10\n  allot update sweep --max-running 4",
		Args:    arguments(1, 1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			update := events.Update{Request: conn.requestID(args[0]), Unblock: unblock}
			if cmd.Flags().Changed("count") {
				update.Count = &count
			}
			if cmd.Flags().Changed("priority") {
				update.Priority = &priority
			}
			if cmd.Flags().Changed("max-running") {
				update.MaxRunning = &maxRunning
			}
			return out.send(cmd, conn, func(cluster *client.Client) (client.Answer, error) {
				if err := guards.check(cmd.Context(), cluster.Views); err != nil {
					return client.Answer{}, err
				}
				return cluster.Update(cmd.Context(), update)
			})
		}),
	}
	cmd.Flags().IntVar(&count, "count", 0, "`N` allocations in all, counting those that have completed")
	cmd.Flags().IntVar(&priority, "priority", 0, "new priority `N`; larger goes first")
	cmd.Flags().IntVar(&maxRunning, "max-running", 0, "run at most `N` allocations at once; 0 is no limit")
	cmd.Flags().BoolVar(&unblock, "unblock", false, "stop waiting for --after and --begin")
	cmd.MarkFlagsOneRequired("count", "priority", "max-running", "unblock")
	guards.add(cmd)
	out.addFlags(cmd)
	return cmd
}
