package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/fix/guard"
)

// guardFlag holds the guards with which a fix's command refuses to act on what has changed since the fix was found.
type guardFlag []guard.Guard

func (f *guardFlag) add(cmd *cobra.Command) {
	cmd.Flags().Func(guard.Flag, "do nothing if what these `GUARDS` name has changed; 'allot why --fix' prints them", func(list string) error {
		guards, err := guard.Parse(list)
		*f = append(*f, guards...)
		return err
	})
}

func (f *guardFlag) check(ctx context.Context, views client.Views) error {
	return guard.Check(liveCluster{ctx: ctx, views: views}, *f)
}

// liveCluster lets guards read a cluster through its queries.
type liveCluster struct {
	ctx   context.Context
	views client.Views
	// config, if set, is the one that an edit will replace.
	config *events.Config
}

func (c liveCluster) Config() (*events.Config, error) {
	if c.config != nil {
		return c.config, nil
	}
	return c.views.Config(c.ctx)
}

func (c liveCluster) Queues(queue string) ([]events.QueueView, error) {
	rows, err := c.views.Queues(c.ctx, events.QueuesQuery{Queue: queue})
	return rows, unlessNotFound(err)
}

func (c liveCluster) Dependents(id events.RequestID) (events.Dependents, error) {
	return c.views.Dependents(c.ctx, id)
}

func (c liveCluster) Bookings() ([]events.BookingView, error) {
	return collect(c.views.Bookings(c.ctx, events.BookingsQuery{}))
}

func (c liveCluster) Node(name string) (*events.NodeView, error) {
	reply, err := c.views.Node(c.ctx, name)
	if err != nil {
		return nil, unlessNotFound(err)
	}
	return &reply.Node, nil
}

func (c liveCluster) Request(id events.RequestID) (*events.RequestReply, error) {
	reply, err := c.views.Request(c.ctx, id)
	if err != nil {
		return nil, unlessNotFound(err)
	}
	return reply, nil
}

func unlessNotFound(err error) error {
	if refusal, ok := errors.AsType[*events.Error](err); ok && refusal.Code == events.CodeNotFound {
		return nil
	}
	return err
}
