package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/allot/allot/internal/audit"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/archive"
	"github.com/allot/allot/internal/journal/logfile"
	"github.com/allot/allot/internal/text"
)

func auditCommand(conn *connection) *cobra.Command {
	var expect *audit.Head
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "audit [INPUTS DECISIONS | DIR]",
		Short: "Check that the recorded decisions follow from the inputs",
		Long: `Verify the chain, decide every input again and compare, and check the invariants.
With no arguments, audit reads the logs from the broker. DIR is a folder from 'allot export --out' or
'allot serve --archive'. INPUTS and DECISIONS are the two logs as files, which must end at the same step.
Files may be gzipped, and one may be -, for standard input.
A log that has been trimmed is audited from the checkpoint that it opens with, which is taken on trust.

A failed audit prints the first difference, and exits 1. A successful one ends with the log's head, N:HASH.
Keep the head where the cluster's operators cannot change it, and give it to the next audit with --expect.
Replace it only once that audit has passed:

  allot audit --expect "$(cat head.txt)" > report.txt && tail -1 report.txt > head.txt`,
		Example: `  allot audit
  allot audit march --json
  allot audit inputs.jsonl.gz decisions.jsonl.gz`,
		Args: auditArguments,
		RunE: action(func(cmd *cobra.Command, args []string) error {
			report, err := runAudit(cmd, conn, args, expect)
			result := newAuditResult(report, err)
			if result.Difference != nil {
				err = fmt.Errorf("the audit failed: %w", err)
			}
			return cmp.Or(showResult(cmd, asJSON, result, func() string { return result.text(args) }), err)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON, even if the audit fails")
	cmd.Flags().Func("expect", "an earlier audit's head, `N:HASH`: fail if the log was rewritten or cut since", func(value string) error {
		if expect != nil {
			return errors.New("give it just once: the latest head vouches for all before it")
		}
		head, err := audit.ParseHead(value)
		expect = &head
		return err
	})
	return cmd
}

func auditArguments(cmd *cobra.Command, args []string) error {
	if len(args) == 2 && args[0] == "-" && args[1] == "-" {
		return errors.New("only one of the two files can be standard input")
	}
	if len(args) == 1 && !isFolder(args[0]) {
		if _, err := os.Stat(args[0]); err == nil || args[0] == "-" {
			return fmt.Errorf("%q is no folder: give a folder from 'allot export --out' or an archive, or the two files INPUTS and DECISIONS", args[0])
		}
	}
	return arguments(0, 2)(cmd, args)
}

func runAudit(cmd *cobra.Command, conn *connection, args []string, expect *audit.Head) (report audit.Report, err error) {
	ctx, stdin := cmd.Context(), cmd.InOrStdin()
	switch len(args) {
	case 2:
		return audit.Run(ctx, audit.Files(archive.File(args[0], stdin), logfile.File(args[1], stdin)), expect)
	case 1:
		inputs, decisions, err := archive.Files(args[0])
		if err != nil {
			return report, err
		}
		return audit.Run(ctx, audit.Files(inputs, decisions), expect)
	}
	err = conn.withLogs(ctx, func(stored *journal.Journal) error {
		logs, err := audit.Streams(ctx, stored)
		if err == nil {
			report, err = audit.Run(ctx, logs, expect)
		}
		return err
	})
	return report, err
}

// otherReleaseCommands returns shell commands that let an older release audit its part of the logs.
// They cut the logs after its last step, since it cannot read past an upgrade.
func otherReleaseCommands(other audit.OtherRules, args []string) []string {
	inputs, decisions := "allot export", "allot export --decisions"
	unpack := func(path string) string { return text.Shell("gzip", "-cdf", "--", path) } // which passes a plain file through
	switch len(args) {
	case 1:
		inputs, decisions = unpack(args[0])+"/*.inputs.jsonl*", unpack(args[0])+"/*.decisions.jsonl*"
	case 2:
		inputs, decisions = unpack(args[0]), unpack(args[1])
	}
	return []string{
		fmt.Sprintf(`%s | sed '/^{"seq":%d,/q' > inputs.to-%[2]d.jsonl`, inputs, other.Input),
		fmt.Sprintf(`%s | sed '/^{"n":%d,/q' > decisions.to-%d.jsonl`, decisions, other.Head.N, other.Input),
		fmt.Sprintf(`"$ALLOT" audit --expect %s inputs.to-%d.jsonl decisions.to-%[2]d.jsonl`, other.Head, other.Input),
	}
}
