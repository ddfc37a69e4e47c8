package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/configfile"
	"github.com/allot/allot/internal/text"
)

func configCommand(conn *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "config",
		Short:   "Check, apply or show the queues and rules",
		Example: "  allot config show > allot.yaml\n  allot config apply allot.yaml",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return errors.New("say what to do: check, apply or show") },
	}
	cmd.AddCommand(configCheckCommand(), configApplyCommand(conn), configShowCommand(conn))
	return cmd
}

func configCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "check FILE",
		Short:   "Check a config file, with no server",
		Example: "  allot config check allot.yaml",
		Args:    arguments(1, 1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			config, err := readConfig(args[0])
			if err != nil {
				return err
			}
			queues := text.Count(countQueues(config.WithDefaults().Queues), "queue")
			return show(cmd, fmt.Sprintf("%s is valid, with %s\n", text.Safe(args[0]), queues))
		}),
	}
}

// readConfig also holds the file to what the allocator itself would refuse.
func readConfig(path string) (*events.Config, error) {
	return configfile.Read(path, func(config *events.Config) error {
		_, err := allocator.NewWithConfig(config)
		return err
	})
}

func countQueues(queues []events.Queue) int {
	count := len(queues)
	for _, q := range queues {
		count += countQueues(q.Queues)
	}
	return count
}

func configApplyCommand(conn *connection) *cobra.Command {
	var out answerPrinter
	cmd := &cobra.Command{
		Use:     "apply FILE",
		Short:   "Replace the cluster's whole config, in one step or not at all",
		Example: "  allot config apply allot.yaml",
		Args:    arguments(1, 1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			config, err := readConfig(args[0])
			if err != nil {
				return err
			}
			return out.send(cmd, conn, func(cluster *client.Client) (client.Answer, error) {
				return cluster.Configure(cmd.Context(), config)
			})
		}),
	}
	out.addFlags(cmd)
	return cmd
}

func configShowCommand(conn *connection) *cobra.Command {
	return newView(conn, &cobra.Command{
		Use:     "show",
		Short:   "Print the config in force, as YAML",
		Example: "  allot config show > allot.yaml",
		Args:    arguments(0, 0),
	}, func(v view, _ []string) error {
		config, err := v.Config(v.cmd.Context())
		if err != nil {
			return err
		}
		yaml, err := configfile.Format(config)
		if err != nil {
			return err
		}
		return v.show(config, func() string { return string(yaml) })
	})
}
