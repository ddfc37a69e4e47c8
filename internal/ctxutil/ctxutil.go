// Package ctxutil has the waits and loops that end with a context.
package ctxutil

import (
	"context"
	"sync"
	"time"
)

// Sleep waits for d. If the context ends first, it returns the context's error.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Every calls f at the end of each period, until f fails or the context ends.
func Every(ctx context.Context, period time.Duration, f func() error) error {
	for ticks := time.Tick(period); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticks:
		}
		if err := f(); err != nil {
			return err
		}
	}
}

// RunTogether runs the tasks concurrently, and cancels the rest as soon as one returns.
// It waits for all of them, and returns the cause of the cancellation, which is never nil.
func RunTogether(ctx context.Context, tasks ...func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var running sync.WaitGroup
	for _, task := range tasks {
		running.Go(func() { stop(task(ctx)) })
	}
	running.Wait()
	return context.Cause(ctx)
}
