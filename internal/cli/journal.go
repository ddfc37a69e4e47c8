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

// withLogs opens the stored logs, which needs a broker but no server.
// A trim that overtakes read looks like damage, so it is detected and reported as a trim.
func (c *connection) withLogs(ctx context.Context, read func(*journal.Journal) error) error {
	if err := c.checkUser(); err != nil {
		return err
	}
	broker, err := c.dial(nats.CustomInboxPrefix(events.InboxPrefix(c.user)), nats.IgnoreAuthErrorAbort(), nats.ErrorHandler(printConnectionError))
	if err != nil {
		return err
	}
	defer broker.Close()
	logs, err := journal.Open(ctx, broker, c.cluster, c.domain)
	if err != nil {
		return err
	}
	before, err := logs.Earliest(ctx)
	if err != nil {
		return err
	}
	err = read(logs)
	if errors.Is(err, journal.ErrDamaged) {
		if after, unknown := logs.Earliest(ctx); unknown == nil && after.Input > before.Input {
			return overtaken{after.Input}
		}
	}
	return err
}

// overtaken is the error of a reader that a trim has overtaken.
type overtaken struct{ through uint64 }

func (o overtaken) Error() string {
	return fmt.Sprintf("the logs were trimmed through input %d while they were being read; run the command again", o.through)
}

// printConnectionError prints a connection's asynchronous errors. It skips malformed headers, since Allot ignores what senders put there.
func printConnectionError(_ *nats.Conn, _ *nats.Subscription, err error) {
	if !errors.Is(err, nats.ErrBadHeaderMsg) {
		fmt.Fprintf(os.Stderr, "allot: %v\n", err)
	}
}
