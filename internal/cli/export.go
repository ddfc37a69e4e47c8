package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/archive"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/logfile"
)

func exportCommand(conn *connection) *cobra.Command {
	var decisions bool
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print the input log as a log file, or the stored decisions",
		Long: `Print the input log as a log file, which 'allot replay' and the --log flag of views take.
It holds every user's payloads, and reading it takes access to the JetStream API.
A log that has been trimmed opens with a checkpoint, and its decisions are those after that.`,
		Example: "  allot export > inputs.jsonl\n  allot export --decisions > decisions.jsonl",
		Args:    arguments(0, 0),
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			return conn.withKeptLogs(cmd.Context(), func(logs *journal.Journal) error { return export(cmd, logs, decisions) })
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

// withKeptLogs is withJournal for reading all that the logs keep. A trim that overtakes the reader looks like damage, and is named for what it is.
func (c *connection) withKeptLogs(ctx context.Context, read func(*journal.Journal) error) error {
	return c.withJournal(ctx, func(logs *journal.Journal) error {
		before, err := logs.Earliest(ctx)
		if err != nil {
			return err
		}
		if err = read(logs); !errors.Is(err, journal.ErrDamaged) {
			return err
		}
		if after, unknown := logs.Earliest(ctx); unknown == nil && after.Input > before.Input {
			return fmt.Errorf("the logs were trimmed through input %d while they were being read; run the command again", after.Input)
		}
		return err
	})
}

// withJournal opens the stored logs, which takes a broker but no server.
func (c *connection) withJournal(ctx context.Context, use func(*journal.Journal) error) error {
	if err := c.checkUser(); err != nil {
		return err
	}
	broker, err := c.dial(nats.CustomInboxPrefix(events.InboxPrefix(c.user)))
	if err != nil {
		return err
	}
	defer broker.Close()
	logs, err := journal.Open(ctx, broker, c.clusterName())
	if err != nil {
		return err
	}
	return use(logs)
}

// writeEach streams results. Those before an error are printed all the same.
func writeEach[T any](cmd *cobra.Command, items iter.Seq2[T, error], write func(io.Writer, T) error) error {
	out := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
	for item, err := range items {
		if err != nil {
			return errors.Join(err, out.Flush())
		}
		if err := write(out, item); err != nil {
			return err
		}
	}
	return out.Flush()
}
