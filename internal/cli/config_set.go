package cli

import (
	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/config/configfile"
)

func configSetCommand(conn *connection) *cobra.Command {
	var out answerPrinter
	cmd := &cobra.Command{
		Use:   "set QUEUE.KEY=VALUE...",
		Short: "Change queue settings in the current config, atomically",
		Long: `Change some keys of queues in the config in force, in one step. QUEUE is a path or a unique leaf
name. VALUE is YAML; an empty one removes the key.
For a leaf that a template made, give its path: it changes the template.

It undoes no change that another makes at the same time.`,
		Example: "  allot config set root.ml.max=80%\n  allot config set 'root.ml.max={gpu: 16}' root.ml.max_running_apps=20",
		Args:    cobra.MinimumNArgs(1),
		RunE: conn.action(func(cmd *cobra.Command, cluster *client.Client, args []string) error {
			answer, err := cluster.EditConfig(cmd.Context(), func(config *events.Config) (_ *events.Config, err error) {
				for _, setting := range args {
					if config, err = configfile.Set(config, setting); err != nil {
						return nil, err
					}
				}
				return config, nil
			})
			return out.print(cmd, answer, err)
		}),
	}
	out.addFlags(cmd)
	return cmd
}
