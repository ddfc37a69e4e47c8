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

// denials cancels the calls that the broker's permissions deny. NATS reports a denial only to
// the connection's error handler, so the call would otherwise wait for a reply that cannot come.
type denials struct {
	calls sync.Map // a set of *guardedCall
}

// guardedCall is a call in progress, and the subjects that it publishes on.
type guardedCall struct {
	subjects []string
	cancel   context.CancelCauseFunc
}

// watch is a nats.Option that installs the error handler. It still calls any handler that the caller has set.
func (d *denials) watch(options *nats.Options) error {
	callerHandler, inbox := options.AsyncErrorCB, options.InboxPrefix
	options.AsyncErrorCB = func(conn *nats.Conn, sub *nats.Subscription, err error) {
		if denied(err) {
			d.cancelDenied(err, inbox)
		}
		if callerHandler != nil {
			callerHandler(conn, sub, err)
		}
	}
	return nil
}

// cancelDenied cancels the calls that err denies. It searches the error's text, the only place that gives the subject.
func (d *denials) cancelDenied(err error, inbox string) {
	message := err.Error()
	inboxDenied := strings.Contains(message, `Subscription to "`+inbox+".")
	named := func(subject string) bool { return strings.Contains(message, "Publish to "+strconv.Quote(subject)) }
	for key := range d.calls.Range {
		if call := key.(*guardedCall); inboxDenied || slices.ContainsFunc(call.subjects, named) {
			call.cancel(err)
		}
	}
}

// guard calls try, which publishes on the subjects. It cancels try if the broker denies one of them, or the inbox.
func (d *denials) guard(ctx context.Context, subjects []string, try func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	call := &guardedCall{subjects, cancel}
	d.calls.Store(call, nil)
	defer d.calls.Delete(call)
	err := try(ctx)
	if cause := context.Cause(ctx); err != nil && denied(cause) {
		return cause
	}
	return err
}

func denied(err error) bool { return errors.Is(err, nats.ErrPermissionViolation) }
