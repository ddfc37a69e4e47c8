package cli

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// cancelsAtOnce is how many cancels are sent concurrently, so that they share disk syncs.
const cancelsAtOnce = 64

type canceller struct {
	conn     *connection
	selector events.RequestsQuery
	dryRun   bool
	now      bool
	guards   guardFlag
	out      answerPrinter
	// notAdmin is set once a cancel as an admin has been refused.
	notAdmin atomic.Bool
}

func cancelCommand(conn *connection) *cobra.Command {
	c := canceller{conn: conn}
	cmd := &cobra.Command{
		Use:   "cancel [REQUEST]...",
		Short: "Cancel requests, whether they wait or run",
		Long: `Cancel requests: drop their waiting allocations, and tell their running ones to stop.
Those are released when they have stopped, or when their grace is over.

Name the requests, or select them with flags. Without --owner, --app and --label select only your own.
An admin login may cancel anyone's requests. So may the admins that the config names.`,
		Example: "  allot cancel web\n  allot cancel --label project=old --now\n  allot cancel --owner joe --queue ml --dry-run",
		PreRunE: c.checkSelection,
		RunE:    conn.action(c.run),
	}
	addRequestFilters(cmd, &c.selector)
	cmd.Flags().BoolVar(&c.now, "now", false, "kill running work at once, with no warning and no grace")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "list what would be cancelled, and change nothing")
	c.guards.add(cmd)
	c.out.addFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("dry-run", "json")
	return cmd
}

func (c *canceller) checkSelection(cmd *cobra.Command, args []string) error {
	for _, name := range []string{"owner", "app", "queue"} {
		// An unset shell variable must not widen what is cancelled.
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	if selected := !reflect.ValueOf(c.selector).IsZero(); selected == (len(args) > 0) {
		return errors.New("either name the requests, or select them with --owner, --app, --queue or --label")
	}
	if (c.selector.App != "" || c.selector.Labels != nil) && c.selector.User == "" {
		c.selector.User = c.conn.user
	}
	return nil
}

func (c *canceller) run(cmd *cobra.Command, cluster *client.Client, args []string) error {
	now := wallClock()
	requests, err := c.choose(cmd.Context(), client.NewViews(clockWatcher{cluster, &now}), args)
	if err == nil {
		err = c.guards.check(cmd.Context(), cluster.Views)
	}
	switch {
	case err != nil:
		return err
	case len(requests) == 0:
		notef(cmd, "No request matches.")
		return nil
	case c.dryRun:
		notef(cmd, "Would cancel %s:", text.Count(len(requests), "request"))
		return show(cmd, text.Requests(requests, now))
	}
	// Cancel waiting requests first, or they would start in the room that the running ones free.
	var waiting, others []events.RequestID
	for _, r := range requests {
		if r.State == events.PhaseWaiting && r.Running == 0 {
			waiting = append(waiting, r.Request)
		} else {
			others = append(others, r.Request)
		}
	}
	return errors.Join(c.cancelAll(cmd, cluster, waiting), c.cancelAll(cmd, cluster, others))
}

// choose looks up the requests to cancel. An unknown request is kept, so that the allocator answers for it.
func (c *canceller) choose(ctx context.Context, cluster client.Views, args []string) ([]events.RequestView, error) {
	if len(args) == 0 {
		return collect(cluster.Requests(ctx, c.selector))
	}
	requests := make([]events.RequestView, len(args))
	for i, arg := range args {
		requests[i].Request = c.conn.requestID(arg)
		reply, err := cluster.Request(ctx, requests[i].Request)
		if err == nil {
			requests[i] = reply.Request
		} else if _, refused := errors.AsType[*events.Error](err); c.dryRun || !refused {
			return nil, err
		}
	}
	return requests, nil
}

// cancelAll continues after a rejection, and stops at any other error.
func (c *canceller) cancelAll(cmd *cobra.Command, cluster *client.Client, requests []events.RequestID) error {
	var rejections []error
	for batch := range slices.Chunk(requests, cancelsAtOnce) {
		answers, errs := make([]client.Answer, len(batch)), make([]error, len(batch))
		var calls sync.WaitGroup
		for i, request := range batch {
			calls.Go(func() { answers[i], errs[i] = c.cancel(cmd.Context(), cluster, request) })
		}
		calls.Wait()
		for i, answer := range answers {
			if err := c.out.print(cmd, answer, errs[i]); answer.Rejected != nil {
				rejections = append(rejections, fmt.Errorf("%s: %w", batch[i], err))
			} else if err != nil {
				return errors.Join(append(rejections, err)...)
			}
		}
	}
	return errors.Join(rejections...)
}

// cancel sends one cancel. Only the broker knows whether a login is an admin's, so for another user's request it tries that first.
// Without a login that is the user's own, the broker would let everyone through.
func (c *canceller) cancel(ctx context.Context, cluster *client.Client, request events.RequestID) (client.Answer, error) {
	if request.User() != c.conn.user && c.conn.hasLogin() && c.conn.token == "" && !c.notAdmin.Load() {
		answer, err := cluster.CancelAsAdmin(ctx, events.AdminCancel{Request: request, Graceful: !c.now})
		olderServer := answer.Rejected != nil && answer.Rejected.Code == events.CodeBadSubject
		if !olderServer && !errors.Is(err, nats.ErrPermissionViolation) {
			return answer, err
		}
		c.notAdmin.Store(true)
	}
	if c.now {
		return cluster.Cancel(ctx, request)
	}
	return cluster.CancelGracefully(ctx, request)
}
