package audit

import (
	"context"
	"iter"
)

// A batch ends at either limit. Sending items over the channel one at a time would cost more than reading them.
const (
	batchItems   = 256
	batchBytes   = 256 << 10
	batchesAhead = 4
)

// feed reads a log on its own goroutine, a bounded distance ahead of its consumer.
type feed[T any] struct {
	ctx     context.Context
	batches chan batch[T]
	at      batch[T]
	// err is the error that ended the log early. It is valid once next has returned nil.
	err error
}

type batch[T any] struct {
	items []T
	last  bool
	err   error
}

// readAhead reads until the log ends or fails, or the context is done.
func readAhead[T any](ctx context.Context, log iter.Seq2[T, error], size func(*T) int) *feed[T] {
	f := &feed[T]{ctx: ctx, batches: make(chan batch[T], batchesAhead)}
	go func() {
		var b batch[T]
		bytes := 0
		for item, err := range log {
			if err != nil {
				b.err = err
				break
			}
			b.items = append(b.items, item)
			bytes += size(&b.items[len(b.items)-1])
			if len(b.items) == batchItems || bytes >= batchBytes {
				if !f.send(b) {
					return
				}
				b, bytes = batch[T]{items: make([]T, 0, len(b.items))}, 0
			}
		}
		b.last = true
		f.send(b)
	}()
	return f
}

func (f *feed[T]) send(b batch[T]) bool {
	select {
	case f.batches <- b:
		return true
	case <-f.ctx.Done():
		return false
	}
}

// next returns nil at the end.
func (f *feed[T]) next() *T {
	for len(f.at.items) == 0 {
		if f.at.last {
			f.err = f.at.err
			return nil
		}
		select {
		case f.at = <-f.batches:
		case <-f.ctx.Done():
			f.at = batch[T]{last: true, err: f.ctx.Err()}
		}
	}
	item := &f.at.items[0]
	f.at.items = f.at.items[1:]
	return item
}
