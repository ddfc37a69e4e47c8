package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
)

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
	broker, err := c.dial(nats.CustomInboxPrefix(events.InboxPrefix(c.user)), nats.IgnoreAuthErrorAbort(), nats.ErrorHandler(tellOfError))
	if err != nil {
		return err
	}
	defer broker.Close()
	logs, err := journal.Open(ctx, broker, c.clusterName(), journal.InDomain(c.jsDomain()))
	if err != nil {
		return err
	}
	return use(logs)
}

// tellOfError prints what the connection reports, but for a sender's malformed headers, which mean nothing to Allot.
func tellOfError(_ *nats.Conn, _ *nats.Subscription, err error) {
	if !errors.Is(err, nats.ErrBadHeaderMsg) {
		fmt.Fprintf(os.Stderr, "allot: %v\n", err)
	}
}
