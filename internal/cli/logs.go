package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

func logsCommand(conn *connection) *cobra.Command {
	var follow bool
	var index int
	cmd := &cobra.Command{
		Use:   "logs REQUEST|ALLOCATION",
		Short: "Print the output of a command that runs, or has run",
		Long: `Print the output of a command that runs, or has run. The node keeps the output, and only
the request's owner may read it.

The exit status is 1 if some of it cannot be read. Ctrl-C leaves the command running.`,
		Example: "  allot logs -f train\n  allot logs joe/train/1\n  allot logs sweep --index 37",
		Args:    arguments(1, 1),
		RunE: conn.action(func(cmd *cobra.Command, cluster *client.Client, args []string) error {
			id, only := conn.requestID(args[0]), events.AllocationID("")
			if strings.Count(args[0], "/") == 2 {
				only = events.AllocationID(args[0])
				id, _ = only.Split()
				if id == "" {
					return usagef("%q is neither USER/ID nor USER/ID/NUMBER", args[0])
				}
			}
			if id.User() != cluster.Name() {
				return fmt.Errorf("only its owner may read the output of %s, and you are %s", id, cluster.Name())
			}
			j := newJob(cmd, cluster, id)
			j.live = follow
			if byIndex := cmd.Flags().Changed("index"); byIndex && only != "" {
				return usagef("--index goes with a request, and not with an allocation")
			} else if byIndex {
				j.only = func(a events.Allocated) bool { return a.ArrayIndex() == index }
			} else if only != "" {
				j.only = func(a events.Allocated) bool { return a.Allocation == only }
			}
			switch err := j.followHistory(cmd.Context()); {
			case err == nil && cmd.Flags().Changed("index") && !j.copied:
				return fmt.Errorf("no allocation of %s has had the index %d", id, index)
			case err != nil || !j.missed.Load():
				return err
			}
			return exitStatus(exitRefused)
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the request has finished")
	cmd.Flags().IntVar(&index, "index", 0, "only the attempts of the array's index `N`")
	return cmd
}
