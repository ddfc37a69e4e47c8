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
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/logfile"
	"github.com/allot/allot/internal/text"
)

func exportCommand(conn *connection) *cobra.Command {
	var decisions bool
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print the input log as a log file, or the stored decisions",
		Long: `Print the input log as a log file, which 'allot replay' and the --log flag of views take.
It holds every user's payloads, and reading it takes access to the JetStream API.`,
		Example: "  allot export > inputs.jsonl\n  allot export --decisions > decisions.jsonl",
		Args:    arguments(0, 0),
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			return conn.withJournal(cmd.Context(), func(logs *journal.Journal) error {
				if decisions {
					return writeEach(cmd, logs.Decisions(cmd.Context()), writeStored)
				}
				return writeEach(cmd, logs.Inputs(cmd.Context()), logfile.Write)
			})
		}),
	}
	cmd.Flags().BoolVar(&decisions, "decisions", false, "print the decisions as replay does, each with its chain and rules")
	return cmd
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

// writeStored writes a decision as replay does, with two more keys at its end.
func writeStored(w io.Writer, stored journal.Stored) error {
	object, err := stored.MarshalJSON()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, text.SafeJSON(object))
	return err
}
