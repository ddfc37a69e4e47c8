package cli

import "github.com/spf13/cobra"

func replayCommand() *cobra.Command {
	var log logSource
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Run a log file through the allocator, and print its decisions",
		Long: `Run a log file through the allocator, with no server, and print its decisions as JSON lines.
A log file has one input a line, and - is standard input:

  {"time": 1000, "subject": "allot.in.heartbeat.n1", "body": {"resources": {"cpu": 8}}}

The export of a trimmed log opens with a checkpoint, and is run from there. FILE may be gzipped,
or be a folder from 'allot export --out' or 'allot serve --archive'.

With --config, the inputs stay as they are, so a completion can miss work that starts at another time.
replay then names the first such line. To see what would have happened, use 'allot simulate'.`,
		Example: "  allot export | allot replay -\n  allot replay inputs.jsonl --config other.yaml",
		Args:    arguments(1, 1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			log.path = args[0]
			run, err := log.open(cmd)
			if err != nil {
				return err
			}
			if run.other != nil {
				run.other.goesOn = true
				defer run.other.warn(cmd)
			}
			defer log.warnOfResources(cmd, run)
			return writeEach(cmd, run.steps, writeDecisions)
		}),
	}
	log.addConfigFlag(cmd)
	return cmd
}
