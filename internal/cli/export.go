package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/archive"
	"github.com/allot/allot/internal/journal/logfile"
	"github.com/allot/allot/internal/text"
)

func exportCommand(conn *connection) *cobra.Command {
	var decisions bool
	var dir string
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write both logs to a folder, or print one of them",
		Long: `With --out, write both logs to a folder, up to one and the same step, while the cluster goes on.
'allot audit', 'replay', 'simulate' and the --log flag of other commands take that folder.
Without --out, print the input log as a log file or, with --decisions, the stored decisions.

The logs hold every user's payloads, so reading them takes an auditor's or an admin's login.
The export of a trimmed log starts with a checkpoint, and has only the decisions after it.`,
		Example: "  allot export --out march\n  allot export | gzip > inputs.jsonl.gz\n  allot export --decisions > decisions.jsonl",
		Args:    arguments(0, 0),
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("out") {
				return exportFolder(cmd, conn, dir)
			}
			return conn.withLogs(cmd.Context(), func(logs *journal.Journal) error { return export(cmd, logs, decisions) })
		}),
	}
	cmd.Flags().BoolVar(&decisions, "decisions", false, "print the decisions as replay does, each with its chain and rules")
	cmd.Flags().StringVar(&dir, "out", "", "write both logs to this `DIR`, which must not hold another export")
	cmd.MarkFlagsMutuallyExclusive("decisions", "out")
	return cmd
}

// exportAttempts is how often an export to a folder starts before it gives way to trims.
const exportAttempts = 10

func exportFolder(cmd *cobra.Command, conn *connection, dir string) (err error) {
	if dir == "" || dir == "-" {
		return usagef("--out takes a folder; without it, export prints the input log")
	}
	var from, to journal.Position
	for range exportAttempts {
		err = conn.withLogs(cmd.Context(), func(logs *journal.Journal) (err error) {
			from, to, err = archive.Export(cmd.Context(), dir, logs)
			return err
		})
		if !errors.As(err, new(overtaken)) {
			break
		}
	}
	if err != nil {
		return err
	}
	notef(cmd, "Wrote %s and %s to %s, through input %d.", text.Count(int(to.Input-from.Input), "input"), text.Count(int(to.N-from.N), "decision"), dir, to.Input)
	if from.Input > 0 {
		notef(cmd, "The log has been trimmed, so a checkpoint stands for the %s before those.", text.Count(int(from.Input), "input"))
	}
	return nil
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
