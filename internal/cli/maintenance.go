package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

func maintenanceCommand(conn *connection) *cobra.Command {
	var out answerPrinter
	cmd := &cobra.Command{
		Use:   "maintenance NODE MODE",
		Short: "Take a node out of service, or put it back",
		Long: `Set a node's mode of maintenance:

  cordon  place nothing new on it
  drain   also tell its work to stop; after preemption.grace, that work is released and queued again
  remove  forget it, if it is empty or lost
  none    put it back in service`,
		Example: "  allot maintenance n7 drain\n  allot maintenance n7 none",
		Args:    arguments(2, 2),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			mode := events.Mode(strings.ToLower(args[1]))
			if !slices.Contains([]events.Mode{events.ModeCordon, events.ModeDrain, events.ModeRemove, events.ModeNone}, mode) {
				return usagef("there is no mode %q; give the node, and then cordon, drain, remove or none", args[1])
			}
			return out.send(cmd, conn, func(cluster *client.Client) (client.Answer, error) {
				return cluster.SetMaintenance(cmd.Context(), args[0], mode)
			})
		}),
	}
	out.addFlags(cmd)
	return cmd
}
