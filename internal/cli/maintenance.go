package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

func maintenanceCommand(conn *connection) *cobra.Command {
	var m events.Maintenance
	var period periodFlags
	var guards guardFlag
	var out answerPrinter
	cmd := &cobra.Command{
		Use:   "maintenance NODE MODE",
		Short: "Take a node out of service, now or for a period, or put it back",
		Long: `Set the mode of maintenance of a node, or of some of its GPUs:

  cordon  place nothing new on it
  drain   also tell its work to stop; after its grace, that work is released and queued again
  remove  forget it, if it is empty or lost
  none    put it back in service or, if it is in service, cancel the windows that are ahead

With --from, only work that should be gone in time starts there beforehand.`,
		Example: `  allot maintenance n7 drain --reason firmware --from 2026-03-02T09:00 --for 2h
  allot maintenance n7 cordon --gpus 3 --reason ECC
  allot maintenance n7 none`,
		Args: arguments(2, 2),
		RunE: action(func(cmd *cobra.Command, args []string) (err error) {
			m.Node, m.Mode = args[0], events.Mode(strings.ToLower(args[1]))
			if !slices.Contains([]events.Mode{events.ModeCordon, events.ModeDrain, events.ModeRemove, events.ModeNone}, m.Mode) {
				return usagef("there is no mode %q; give the node, and then cordon, drain, remove or none", args[1])
			}
			if m.From, m.Until, err = period.times(wallClock()); err != nil {
				return err
			}
			return out.send(cmd, conn, func(cluster *client.Client) (client.Answer, error) {
				if err := guards.check(cmd.Context(), cluster.Views); err != nil {
					return client.Answer{}, err
				}
				answer, err := cluster.Maintain(cmd.Context(), m)
				if answer.Duplicate && m.Mode == events.ModeNone && m.From != 0 {
					notef(cmd, "allot: no window of %s begins at just that time; 'allot nodes' lists them", m.Node)
				}
				return answer, err
			})
		}),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&m.Reason, "reason", "", "`TEXT` that nodes and why show")
	cmd.Flags().Func("gpus", "only the devices with these `INDEXES`, such as 3 or 0-3,7", func(list string) error {
		devices, err := events.ParseIndexes(list)
		if err != nil {
			return errors.New("expected the indexes of devices, counted from 0, such as 3 or 0-3,7")
		}
		m.GPUs = slices.AppendSeq(m.GPUs, devices.All())
		return nil
	})
	period.add(cmd)
	guards.add(cmd)
	out.addFlags(cmd)
	return cmd
}
