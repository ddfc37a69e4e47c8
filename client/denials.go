package client

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
)

// denials ends the calls that permissions refuse. NATS tells only the
// connection, so a call would otherwise wait for a reply that cannot come.
type denials struct {
	calls sync.Map // of *deniable
}

// deniable is a call under way, and the subjects that it publishes on.
type deniable struct {
	subjects []string
	cancel   context.CancelCauseFunc
}

// watch is a nats.Option that keeps any handler that the caller has set.
func (d *denials) watch(options *nats.Options) error {
	theirs, inbox := options.AsyncErrorCB, options.InboxPrefix
	options.AsyncErrorCB = func(conn *nats.Conn, sub *nats.Subscription, err error) {
		if denied(err) {
			d.end(err, inbox)
		}
		if theirs != nil {
			theirs(conn, sub, err)
		}
	}
	return nil
}

// end goes by the broker's words, as the error has the subject nowhere else.
func (d *denials) end(err error, inbox string) {
	words := err.Error()
	deaf := strings.Contains(words, `Subscription to "`+inbox+".")
	named := func(subject string) bool { return strings.Contains(words, "Publish to "+strconv.Quote(subject)) }
	for key := range d.calls.Range {
		if call := key.(*deniable); deaf || slices.ContainsFunc(call.subjects, named) {
			call.cancel(err)
		}
	}
}

// guard calls try, which publishes on the subjects, and cuts it short if one of them, or the inbox, is denied.
func (d *denials) guard(ctx context.Context, subjects []string, try func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	call := &deniable{subjects, cancel}
	d.calls.Store(call, nil)
	defer d.calls.Delete(call)
	err := try(ctx)
	if cause := context.Cause(ctx); err != nil && denied(cause) {
		return cause
	}
	return err
}

func denied(err error) bool { return errors.Is(err, nats.ErrPermissionViolation) }
