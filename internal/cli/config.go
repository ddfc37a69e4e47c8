package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/config/configfile"
	"github.com/allot/allot/internal/config/configlint"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/projector/fix/guard"
)

func configCommand(conn *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "config",
		Short:   "Check, import, apply, change or show the queues and rules",
		Example: "  allot config show > allot.yaml\n  allot config apply allot.yaml",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("say what to do: check, import, apply, set or show")
		},
	}
	cmd.AddCommand(configCheckCommand(conn), configImportCommand(), configApplyCommand(conn), configSetCommand(conn), configShowCommand(conn))
	return cmd
}

func configCheckCommand(conn *connection) *cobra.Command {
	var resources resourceCheck
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Check a config file, and warn of likely mistakes, with no server",
		Long: `Check a config file, and warn of likely mistakes. It needs no server.

A resource such as gpus or mem is refused, since a max on it would cap nothing. It is accepted if a
server can be reached and one of its nodes offers that resource, or if --custom-resource names it.
With --server, any other resource that no node has gets a warning.`,
		Example: "  allot config check allot.yaml\n  allot config check capacity-scheduler.xml",
		Args:    arguments(1, 1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			file, err := configfile.Read(args[0])
			if err != nil {
				return err
			}
			printNotesAndWarnings(cmd, file)
			var nodes events.Inventory
			if resources.hasDoubts(file.Config) || cmd.Flags().Changed("server") {
				_ = conn.withClient(func(cluster *client.Client) error { // with no server, no node offers anything
					nodes = inventoryOf(cmd.Context(), cluster.Views)
					return nil
				})
			}
			if err := resources.run(cmd, file, nodes); err != nil {
				return err
			}
			queues := text.Count(countQueues(file.Config.WithDefaults().Queues), "queue")
			return show(cmd, fmt.Sprintf("%s is valid, with %s\n", text.Safe(args[0]), queues))
		}),
	}
	resources.addFlag(cmd)
	return cmd
}

func configImportCommand() *cobra.Command {
	var sitePath string
	cmd := &cobra.Command{
		Use:   "import FILE.xml",
		Short: "Print YARN's capacity-scheduler.xml as a config, in YAML",
		Long: `Print YARN's capacity-scheduler.xml as a config, in YAML. Standard error lists what is
left to add by hand, each default of YARN's that is filled in, where Allot differs, and each key
that has no effect here.`,
		Example: "  allot config import capacity-scheduler.xml --site yarn-site.xml > allot.yaml",
		Args:    arguments(1, 1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			file, err := configfile.Import(args[0], sitePath)
			if err != nil {
				return err
			}
			yaml, err := configfile.Format(file.Config)
			if err != nil {
				return err
			}
			printNotesAndWarnings(cmd, file)
			return show(cmd, string(yaml))
		}),
	}
	cmd.Flags().StringVar(&sitePath, "site", "", "yarn-site.xml `FILE`, for the cluster-wide keys")
	return cmd
}

func printNotesAndWarnings(cmd *cobra.Command, file *configfile.File) {
	for _, line := range file.Notes.Lines() {
		notef(cmd, "%s", line)
	}
	printWarnings(cmd, file)
}

func printWarnings(cmd *cobra.Command, file *configfile.File) {
	for _, warning := range configlint.Check(file.Config) {
		notef(cmd, "%s: warning: %s", file.Locate(warning.Path), warning.Message)
	}
}

// readConfig reads a config for use, and tells the user if it was imported from YARN's format.
func readConfig(cmd *cobra.Command, path string) (*configfile.File, error) {
	file, err := configfile.Read(path)
	if err == nil && len(file.Notes) > 0 {
		notef(cmd, "%s is read as YARN's; 'allot config import' shows the result, and %s on it", path, text.Count(len(file.Notes), "note"))
		for _, note := range file.Notes.Defaults() {
			notef(cmd, "  - %s", note.Text)
		}
	}
	return file, err
}

func countQueues(queues []events.Queue) int {
	count := len(queues)
	for _, q := range queues {
		count += countQueues(q.Queues)
	}
	return count
}

func configApplyCommand(conn *connection) *cobra.Command {
	var dryRun bool
	var resources resourceCheck
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Replace the cluster's whole config, atomically",
		Example: `  allot config apply allot.yaml --dry-run
  allot config apply allot.yaml`,
		Args: arguments(1, 1),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "change nothing, and show each queue's guarantee and max before and after, and what would start")
	resources.addFlag(cmd)
	v := addViewFlags(cmd)
	cmd.RunE = action(func(_ *cobra.Command, args []string) error {
		if !dryRun && (cmd.Flags().Changed("log") || cmd.Flags().Changed("config")) {
			return usagef("--log and --config go with --dry-run: a log file cannot be changed")
		}
		if !dryRun && cmd.Flags().Changed("at") {
			return usagef("--at goes with --dry-run: the past cannot be changed")
		}
		file, err := readConfig(cmd, args[0])
		if err != nil {
			return err
		}
		if file.Blank { // as after a failed "config show > FILE"
			return fmt.Errorf("%s is empty, and would reset the whole config; if that is meant, write {} in it", args[0])
		}
		printWarnings(cmd, file)
		if dryRun {
			return v.with(conn, func() error { return v.dryRun(file, &resources) })
		}
		out := answerPrinter{asJSON: v.asJSON}
		return out.send(cmd, conn, func(cluster *client.Client) (client.Answer, error) {
			return applyConfig(cmd, cluster, file, &resources)
		})
	})
	return cmd
}

func applyConfig(cmd *cobra.Command, cluster *client.Client, file *configfile.File, resources *resourceCheck) (client.Answer, error) {
	if err := resources.runOn(cmd, file, cluster.Views); err != nil {
		return client.Answer{}, err
	}
	answer, err := cluster.Configure(cmd.Context(), file.Config)
	if err == nil {
		warnOfLostAccess(cmd, cluster.Views, file.Config)
	}
	return answer, err
}

func (v *view) dryRun(file *configfile.File, resources *resourceCheck) error {
	if err := resources.runOn(v.cmd, file, v.Views); err != nil {
		return err
	}
	reply, err := v.DryRun(v.cmd.Context(), file.Config)
	if err != nil {
		return err
	}
	warnOfLostAccess(v.cmd, v.Views, file.Config)
	return v.showTrial(reply, reply.Rejected, func() string { return text.DryRun(reply) })
}

func configShowCommand(conn *connection) *cobra.Command {
	return newView(conn, &cobra.Command{
		Use:     "show",
		Short:   "Print the config in force, as YAML",
		Example: "  allot config show > allot.yaml",
		Args:    arguments(0, 0),
	}, func(v *view, _ []string) error {
		config, err := v.Config(v.cmd.Context())
		if err != nil {
			return err
		}
		if err := config.CheckWhole(); err != nil { // the output is often applied again, so it must be complete
			return err
		}
		warnOfMisspelt(v.cmd, v.Views, config)
		yaml, err := configfile.Format(config)
		return v.show(config, err, func() string { return string(yaml) })
	})
}

func configSetCommand(conn *connection) *cobra.Command {
	var out answerPrinter
	var resources resourceCheck
	var guards guardFlag
	cmd := &cobra.Command{
		Use:   "set QUEUE.KEY=VALUE...",
		Short: "Change queue settings in the current config, atomically",
		Long: `Change queue settings in the current config, atomically. Concurrent changes by others are kept.

QUEUE is a path or a unique leaf name. VALUE is YAML; an empty value removes the key.
For a leaf made from a template, give its path. The template itself is then changed.
In place of QUEUE, preemption names the keys of that section, as in preemption.enabled=true.
A key of the whole cluster needs no QUEUE, as in half_life=7d.`,
		Example: "  allot config set root.ml.max=80%\n  allot config set 'root.ml.max={gpu: 16}' root.ml.max_running_apps=20",
		Args:    cobra.MinimumNArgs(1),
		RunE: conn.action(func(cmd *cobra.Command, cluster *client.Client, args []string) error {
			answer, err := setConfig(cmd, cluster, args, &resources, guards)
			return out.print(cmd, answer, err)
		}),
	}
	out.addFlags(cmd)
	resources.addFlag(cmd)
	guards.add(cmd)
	return cmd
}

func setConfig(cmd *cobra.Command, cluster *client.Client, settings []string, resources *resourceCheck, guards guardFlag) (client.Answer, error) {
	var edited *events.Config
	answer, err := cluster.EditConfig(cmd.Context(), func(inForce *events.Config) (_ *events.Config, err error) {
		// The edit is rejected unless this very config is still in force, so the check is atomic.
		if err := guard.Check(liveCluster{cmd.Context(), cluster.Views, inForce}, guards); err != nil {
			return nil, err
		}
		edited = inForce
		for _, setting := range settings {
			edited, err = configfile.Set(edited, setting)
			if err != nil {
				return nil, err
			}
		}
		return edited, resources.runOnEdit(cmd, inForce, edited, cluster.Views)
	})
	if err == nil {
		warnOfLostAccess(cmd, cluster.Views, edited)
	}
	return answer, err
}
