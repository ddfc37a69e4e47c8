package journal

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/allot/allot/events"
)

const (
	// MaxBatch is the most messages that NATS takes in one atomic batch, by default.
	MaxBatch = 1000
	// Far larger batches overflow the buffers of those who subscribe.
	maxBatchBytes = 4 << 20
	// A batch has a fixed cost of about a dozen synced writes.
	maxUnbatched = 8
	// After the broker has refused a batch, they are kept shorter for this long.
	shortBatchesFor = time.Minute
)

// ErrFenced means that the decision log does not end where the writer believed.
var ErrFenced = errors.New("the decision log has moved on")

// Append stores the first of the records, or as many of the first as make one
// atomic batch, provided that the decision log ends at the sequence fence. It
// returns how many it stored. After any error but [ErrFenced] that is unknown,
// and only reading the log can tell.
//
// The fence guards position and not content, so a writer must never have two calls under way.
func (j *Journal) Append(ctx context.Context, fence uint64, records []Record) (int, error) {
	for {
		length := batchLength(records[:min(len(records), j.batchLimit.load())])
		stored, err := j.appendAll(ctx, fence, records[:length])
		// The broker has stored none of such a batch. Its limits on batches are the operator's, and cannot be asked for.
		if length == 1 || !refusedWith(err, batchTooLarge, batchIncomplete, tooManyBatches) {
			return stored, err
		}
		j.batchLimit.lower(length / 2)
	}
}

func (j *Journal) appendAll(ctx context.Context, fence uint64, records []Record) (int, error) {
	messages := make([]*nats.Msg, len(records))
	for i := range messages {
		messages[i] = j.commitMessage(records[i])
	}
	messages[0].Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(fence, 10))
	var err error
	if len(messages) == 1 {
		_, err = j.js.PublishMsg(ctx, messages[0])
	} else {
		_, err = jetstreamext.PublishMsgBatch(ctx, j.js, messages, jetstreamext.BatchFlowControl{AckTimeout: callTimeout})
	}
	if refusedWith(err, jetstream.JSErrCodeStreamWrongLastSequence) {
		j.countFenceRefusal(ctx)
		return 0, ErrFenced
	}
	if err != nil {
		return 0, err
	}
	j.commitSubjects.refusals.Store(0)
	j.ends[DecisionLog].raise(fence + uint64(len(messages)))
	return len(messages), nil
}

func batchLength(records []Record) int {
	if len(records) <= maxUnbatched {
		return 1
	}
	length, size := 0, 0
	for ; length < len(records) && size < maxBatchBytes; length++ {
		size += len(records[length].Data)
	}
	return length
}

// batchLimit is the length of batch that the broker is taken to allow.
type batchLimit struct {
	mu     sync.Mutex
	length int
	until  time.Time
}

func (b *batchLimit) load() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Now().Before(b.until) {
		return b.length
	}
	return MaxBatch
}

func (b *batchLimit) lower(length int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.length, b.until = length, time.Now().Add(shortBatchesFor)
}

func (j *Journal) commitMessage(r Record) *nats.Msg {
	return &nats.Msg{
		Subject: j.commitSubject(strings.TrimPrefix(r.Subject, j.cluster.DecisionSubject(""))),
		Header:  nats.Header{events.ChainHeader: {r.Chain}, events.RulesHeader: {r.Rules}},
		Data:    r.Data,
	}
}

// Send appends an input, and returns its sequence.
func (j *Journal) Send(ctx context.Context, sender string, body events.Body) (uint64, error) {
	// A tick that is tried again later would speak of a moment that has passed.
	ack, err := j.js.Publish(ctx, j.cluster.InputSubject(body.Kind(), sender), events.Encode(body), jetstream.WithRetryAttempts(0))
	if err != nil {
		return 0, err
	}
	j.ends[InputLog].raise(ack.Sequence)
	return ack.Sequence, nil
}
