package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/allot/allot/internal/audit"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/text"
)

func auditCommand(conn *connection) *cobra.Command {
	var expect *audit.Head
	cmd := &cobra.Command{
		Use:   "audit [INPUTS DECISIONS]",
		Short: "Check that the decisions are the ones that the inputs call for",
		Long: `Verify the chain, decide every input again and compare, and check the invariants.
It reads the stored logs or, with no server, the files from 'allot export' and 'allot export --decisions'.
Export them in that order. One of the two may be -, for standard input.

It names the first difference and exits 1, or else prints the head of the log, N:HASH, as its last line.
Keep that where the cluster's operators cannot change it, and give it to the next audit.`,
		Example: `  allot audit | tail -1 > head.txt
  allot audit --expect 1200:9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c9f2c
  allot audit inputs.jsonl decisions.jsonl`,
		Args: auditArguments,
		RunE: action(func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return runAudit(cmd, audit.Files(args[0], args[1], cmd.InOrStdin()), expect)
			}
			return conn.withJournal(cmd.Context(), func(stored *journal.Journal) error {
				logs, err := audit.Streams(cmd.Context(), stored)
				if err != nil {
					return err
				}
				return runAudit(cmd, logs, expect)
			})
		}),
	}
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
	switch {
	case len(args) == 0:
		return nil
	case len(args) == 2 && args[0] == "-" && args[1] == "-":
		return errors.New("only one of the two files can be standard input")
	}
	return arguments(2, 2)(cmd, args)
}

func runAudit(cmd *cobra.Command, logs audit.Logs, expect *audit.Head) error {
	report, err := audit.Run(cmd.Context(), logs, expect)
	if difference, found := errors.AsType[*audit.Difference](err); found {
		return cmp.Or(show(cmd, text.Difference(difference)), fmt.Errorf("the audit failed: %w", err))
	}
	if err != nil {
		return err
	}
	return show(cmd, text.Audit(report))
}
