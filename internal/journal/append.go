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
	// Much larger batches overflow subscribers' buffers.
	maxBatchBytes = 4 << 20
	// Up to this many decisions are appended one by one, since an atomic batch costs about a dozen synced writes.
	maxUnbatched = 8
	// After the broker refuses a batch, batches stay shorter for this long.
	shortBatchesFor = time.Minute
)

// ErrFenced means that the decision log has grown past the fence that the writer gave.
var ErrFenced = errors.New("the decision log has moved on")

// Append stores the first record, or as many as fit one atomic batch, and returns how many it stored. The broker accepts them only
// if the decision log ends at the sequence fence. After any error but [ErrFenced], only reading the log can tell what was stored.
//
// The fence checks position and not content, so a writer must never have two calls under way.
func (j *Journal) Append(ctx context.Context, fence uint64, records []Record) (int, error) {
	for {
		length := batchLength(records[:min(len(records), j.batchLimit.load())])
		stored, err := j.appendAll(ctx, fence, records[:length])
		// These refusals store nothing. The operator's batch limits cannot be queried, so halve the batch and retry.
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

// batchLimit remembers for a while that the broker refuses long batches.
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
	// No retries: a late tick would describe a moment that has passed.
	ack, err := j.js.Publish(ctx, j.cluster.InputSubject(body.Kind(), sender), events.Encode(body), jetstream.WithRetryAttempts(0))
	if err != nil {
		return 0, err
	}
	j.ends[InputLog].raise(ack.Sequence)
	return ack.Sequence, nil
}
