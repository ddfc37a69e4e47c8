package journal

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
)

// unlessDenied calls open, and cuts it short if permissions refuse it anything.
// NATS tells only the connection, so the call itself would just time out.
func unlessDenied(ctx context.Context, conn *nats.Conn, open func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer conn.SetErrorHandler(conn.ErrorHandler())
	conn.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if errors.Is(err, nats.ErrPermissionViolation) {
			cancel(err)
		}
	})
	err := open(ctx)
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, nats.ErrPermissionViolation) {
		return fmt.Errorf("the logs take access to the JetStream API: %w", cause)
	}
	return err
}
