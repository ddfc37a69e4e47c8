package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// How long a probe waits for a second input log to answer, and for any to answer when this domain has none.
const secondAnswerWait, firstAnswerWait = 250 * time.Millisecond, 2 * time.Second

// ErrDuplicateLog means that another JetStream, beyond a leaf node's link, has the cluster's logs.
var ErrDuplicateLog = errors.New("the cluster's logs are in another JetStream domain")

// CheckDuplicateLog returns [ErrDuplicateLog] if another input log listens on the same subjects, unless
// this one is longer. Both store every input from their creation on, so the longer one is the original.
func (j *Journal) CheckDuplicateLog(ctx context.Context) error {
	// Look twice, since another server may be creating the log, or its leader may be changing.
	if found, _, err := j.findDuplicateLog(ctx); err != nil || !found {
		return err
	}
	switch found, shorter, err := j.findDuplicateLog(ctx); {
	case err != nil || !found:
		return err
	case shorter:
		j.logger.Warn("another JetStream domain has a second copy of the cluster's streams, whose acks mislead senders; delete those", "stream", j.name(InputLog))
		return nil
	}
	return fmt.Errorf("%w: a stream %s beyond a leaf node's link takes the inputs; give that domain with --js-domain, "+
		"and delete any of the cluster's streams in this one, or else choose another --cluster", ErrDuplicateLog, j.name(InputLog))
}

// findDuplicateLog reports whether there is another input log, and whether that is shorter than this one.
func (j *Journal) findDuplicateLog(ctx context.Context) (found, shorter bool, err error) {
	stream, err := j.streamByName(ctx, j.name(InputLog))
	if errors.Is(err, ErrNoCluster) {
		ends, err := j.probeEnds(ctx, 1, firstAnswerWait)
		return len(ends) > 0, false, err
	}
	if err != nil {
		return false, false, err
	}
	ends, err := j.probeEnds(ctx, 2, secondAnswerWait)
	return len(ends) > 1, len(ends) > 1 && slices.Min(ends) < stream.CachedInfo().State.LastSeq, err
}

// probeEnds sends an input that every input log refuses, and returns the last sequence that each refusal reports.
func (j *Journal) probeEnds(ctx context.Context, limit int, wait time.Duration) (ends []uint64, err error) {
	conn := j.js.Conn()
	sub, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only if the connection is closed

	beyondAnyEnd := nats.Header{jetstream.ExpectedLastSeqHeader: {strconv.FormatUint(1<<53, 10)}}
	if err := conn.PublishMsg(&nats.Msg{Subject: string(j.cluster) + ".in.probe", Reply: sub.Subject, Header: beyondAnyEnd}); err != nil {
		return nil, err
	}
	brief, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for len(ends) < limit {
		answer, err := sub.NextMsgWithContext(brief)
		if err != nil {
			break
		}
		if end, ok := j.refusedAt(answer.Data); ok {
			ends = append(ends, end)
		}
	}
	return ends, ctx.Err()
}

// refusedAt parses an input log's last sequence from its refusal of a probe. A log that refuses for another reason counts as empty.
func (j *Journal) refusedAt(answer []byte) (end uint64, isInputLog bool) {
	var ack struct {
		Stream string             `json:"stream"`
		Error  jetstream.APIError `json:"error"`
	}
	if json.Unmarshal(answer, &ack) != nil || ack.Stream != j.name(InputLog) {
		return 0, false
	}
	_, _ = fmt.Sscanf(ack.Error.Description, "wrong last sequence: %d", &end)
	return end, true
}
