package journal

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/internal/ctxutil"
)

// getsAtOnce keeps the replies under way below the 64 MB at which NATS drops a client, even if every message has 1 MB.
const getsAtOnce = 32

// deniesConsumers reports whether the login may not use consumers. An auditor's may not, nor make direct
// gets: both send a stored message as it is to any subject that the caller names, including an input's.
func (j *Journal) deniesConsumers(ctx context.Context) (bool, error) {
	conn, subject := j.js.Conn(), "CONSUMER.MSG.NEXT."+j.name(InputLog)+".none"
	defer conn.SetErrorHandler(conn.ErrorHandler())
	conn.SetErrorHandler(nil) // a refusal is no fault here
	if err := conn.Publish(j.apiSubject(subject), nil); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := conn.FlushWithContext(ctx); err != nil {
		return false, err
	}
	refusal := conn.LastError() // it arrives before the answer to the flush
	return errors.Is(refusal, nats.ErrPermissionViolation) && strings.Contains(refusal.Error(), subject), nil
}

// readByGets is [Journal.read] for a login that may only ask the stream's leader for single messages.
func (j *Journal) readByGets(ctx context.Context, which Stream, last, through uint64, yield func(Record, error) bool) error {
	var end uint64
	for progress := time.Now(); last < through; {
		var messages []*jetstream.RawStreamMsg
		var err error
		if last < end {
			messages, err = j.getEach(ctx, which, last, min(through, end, last+getsAtOnce))
		} else {
			end, err = j.endBeyond(ctx, which, last)
		}
		for _, message := range messages {
			if !yield(newRecord(message), nil) {
				return nil
			}
			last, progress = last+1, time.Now()
		}
		switch {
		case err == nil:
		case errors.Is(err, jetstream.ErrMsgNotFound):
			return j.explainGap(ctx, which, last+1)
		case !Transient(err) || time.Since(progress) > callTimeout || ctxutil.Sleep(ctx, reopenPause) != nil:
			return err
		}
	}
	return nil
}

// endBeyond waits until a log has a message after a sequence, and returns the log's end.
func (j *Journal) endBeyond(ctx context.Context, which Stream, after uint64) (uint64, error) {
	for {
		end, err := j.End(ctx, which)
		if err != nil || end.Seq > after {
			return end.Seq, err
		}
		if err := ctxutil.Sleep(ctx, reopenPause); err != nil {
			return 0, err
		}
	}
}

// getEach fetches the messages in the range (after, through] at once. It returns those before the first failure.
func (j *Journal) getEach(ctx context.Context, which Stream, after, through uint64) ([]*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout/2) // which leaves time to ask again, of a new leader
	defer cancel()
	messages, errs := make([]*jetstream.RawStreamMsg, through-after), make([]error, through-after)
	var gets sync.WaitGroup
	for i := range messages {
		gets.Go(func() {
			messages[i], errs[i] = j.getFromLeader(ctx, j.name(which), getRequest{Seq: after + 1 + uint64(i)})
		})
	}
	gets.Wait()
	for i, err := range errs {
		if err != nil {
			return messages[:i], err
		}
	}
	return messages, nil
}
