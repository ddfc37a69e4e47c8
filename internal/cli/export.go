package cli

import (
	"github.com/spf13/cobra"

	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/archive"
	"github.com/allot/allot/internal/journal/logfile"
)

func exportCommand(conn *connection) *cobra.Command {
	var decisions bool
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print the input log as a log file, or the stored decisions",
		Long: `Print the input log as a log file, for 'allot replay' or the --log flag of other commands.
The log holds every user's payloads, and reading it requires access to the JetStream API.
The export of a trimmed log starts with a checkpoint, and --decisions prints only the decisions after it.`,
		Example: "  allot export > inputs.jsonl\n  allot export --decisions > decisions.jsonl",
		Args:    arguments(0, 0),
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			return conn.withLogs(cmd.Context(), func(logs *journal.Journal) error { return export(cmd, logs, decisions) })
		}),
	}
	cmd.Flags().BoolVar(&decisions, "decisions", false, "print the decisions as replay does, each with its chain and rules")
	return cmd
}

func export(cmd *cobra.Command, logs *journal.Journal, decisions bool) error {
	opening, err := logs.Opening(cmd.Context())
	if err != nil {
		return err
	}
	if decisions {
		return writeEach(cmd, logs.Decisions(cmd.Context(), journal.Start(opening)), archive.WriteDecision)
	}
	if err := logfile.WriteOpening(cmd.OutOrStdout(), opening); err != nil {
		return err
	}
	return writeEach(cmd, logs.Inputs(cmd.Context(), journal.Start(opening)), logfile.Write)
}
