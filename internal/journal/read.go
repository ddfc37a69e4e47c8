package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/allot/allot/events"
)

// Forever, as the end of a read, waits for new messages until the context is done.
const Forever uint64 = math.MaxUint64

const (
	readAheadBytes = 4 << 20
	// An abandoned consumer counts against the stream's limit for this long.
	consumerLinger = time.Minute
	// A consumer lives on one NATS server, and is made anew after two of these in silence.
	consumerHeartbeat = time.Second
)

// Source is what it takes to read the logs. A [Journal] is one.
type Source interface {
	End(ctx context.Context, which Stream) (End, error)
	// Read yields each message after one sequence, through another, or else an error.
	Read(ctx context.Context, which Stream, after, through uint64) iter.Seq2[Record, error]
}

// Read yields every message of a log after one sequence, through another. An
// error is the last thing that it yields, and any gap is [ErrDamaged].
func (j *Journal) Read(ctx context.Context, which Stream, after, through uint64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		if after >= through {
			return
		}
		if err := j.read(ctx, which, after, through, yield); err != nil {
			yield(Record{}, cmp.Or(ctx.Err(), err))
		}
	}
}

func (j *Journal) read(ctx context.Context, which Stream, last, through uint64, yield func(Record, error) bool) error {
	stream, err := j.stream(ctx, which)
	if err != nil {
		return err
	}
	if err := j.checkEnds(ctx, which, stream, last); err != nil {
		return err
	}
	messages, stop, err := j.subscribe(ctx, stream, last+1)
	if err != nil {
		return err
	}
	defer stop()
	for ; last < through; last++ {
		message, err := nextMessage(messages, last)
		if err != nil {
			return err
		}
		if which == InputLog {
			if err := awaitSync(ctx, stream, message); err != nil {
				return err
			}
		}
		record := newRecord(message)
		// A consumer passes over deleted and corrupt messages without a word.
		if record.Seq != last+1 {
			return j.explainGap(ctx, which, last+1)
		}
		j.ends[which].raise(record.Seq)
		if !yield(record, nil) {
			break
		}
	}
	return nil
}

// checkEnds finds a gap at the end of a log, which no later message would give away, and one at its start.
func (j *Journal) checkEnds(ctx context.Context, which Stream, stream jetstream.Stream, after uint64) error {
	switch state := stream.CachedInfo().State; {
	case state.LastSeq < after:
		return missing(stream, after)
	case state.LastSeq == after:
		return nil
	case state.FirstSeq > after+1:
		return missing(stream, after+1)
	default:
		return j.checkHolds(ctx, which, stream, state.LastSeq)
	}
}

// checkHolds fetches a message, since a stream goes on counting one that is corrupt.
func (j *Journal) checkHolds(ctx context.Context, which Stream, stream jetstream.Stream, seq uint64) error {
	// A server must not wait for a replica that hangs. A reader's login may be too old to ask the leader.
	if j.serving {
		stream = fromLeader(stream)
	}
	_, err := stream.GetMsg(ctx, seq)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		// Whoever said so may be behind.
		if _, _, err = j.get(ctx, which, seq); errors.Is(err, ErrElsewhere) {
			return j.explainGap(ctx, which, seq)
		}
	}
	return err
}

// explainGap looks again at a log, which may have been trimmed under its reader.
func (j *Journal) explainGap(ctx context.Context, which Stream, seq uint64) error {
	stream, err := j.stream(ctx, which)
	if err != nil {
		return err
	}
	return missing(stream, seq)
}

func missing(stream jetstream.Stream, seq uint64) error {
	info := stream.CachedInfo()
	if seq < info.State.FirstSeq {
		return fmt.Errorf("%w: message %d of %s is missing, as the stream starts at %d", ErrTrimmed, seq, info.Config.Name, info.State.FirstSeq)
	}
	return fmt.Errorf("%w: message %d of %s is missing; restore both streams from a backup", ErrDamaged, seq, info.Config.Name)
}

func (j *Journal) subscribe(ctx context.Context, stream jetstream.Stream, from uint64) (jetstream.MessagesContext, func(), error) {
	consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       from,
		InactiveThreshold: consumerLinger,
	})
	if err != nil {
		return nil, nil, err
	}
	// A pull asks for half the limit or more, and one that a message exceeds would stall for good.
	// The limit is on bytes alone: with one on messages too, the broker's status
	// messages overflow the library's buffer, and it drops those of the log.
	messages, err := consumer.Messages(jetstream.PullMaxBytes(max(readAheadBytes, 4*int(j.js.Conn().MaxPayload()))),
		jetstream.PullHeartbeat(consumerHeartbeat))
	if err != nil {
		return nil, nil, err
	}
	detach := context.AfterFunc(ctx, messages.Stop)
	return messages, func() {
		detach()
		messages.Stop()
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = stream.DeleteConsumer(brief, consumer.CachedInfo().Name) // failing that, it expires
	}, nil
}

// nextMessage returns the first message after a sequence. A replica that is behind starts a consumer earlier than it was asked to.
func nextMessage(messages jetstream.MessagesContext, after uint64) (*jetstream.RawStreamMsg, error) {
	for {
		msg, err := messages.Next()
		if err != nil {
			return nil, err
		}
		meta, err := msg.Metadata()
		if err != nil {
			return nil, err
		}
		if seq := meta.Sequence.Stream; seq > after {
			return &jetstream.RawStreamMsg{Sequence: seq, Time: meta.Timestamp, Subject: msg.Subject(), Header: msg.Headers(), Data: msg.Data()}, nil
		}
	}
}

// awaitSync keeps a decision from reaching the disk before its input. A lone
// broker delivers an atomic batch before it has synced it, but makes a get wait.
func awaitSync(ctx context.Context, stream jetstream.Stream, m *jetstream.RawStreamMsg) error {
	if m.Header.Get(jetstreamext.BatchSeqHeader) != "1" {
		return nil
	}
	_, err := stream.GetMsg(ctx, m.Sequence)
	return err
}

func newRecord(m *jetstream.RawStreamMsg) Record {
	// NATS takes any bytes for a subject, but a log file can hold only text.
	subject := strings.ToValidUTF8(m.Subject, "\uFFFD")
	return Record{
		Message: events.Message{Seq: m.Sequence, Time: events.Time(m.Time.UnixMilli()), Subject: subject, Data: m.Data},
		Chain:   m.Header.Get(events.ChainHeader),
		Rules:   m.Header.Get(events.RulesHeader),

		MidBatch: m.Header.Get(jetstreamext.BatchIDHeader) != "" && m.Header.Get(jetstreamext.BatchCommitHeader) == "",
	}
}

// Inputs yields every input after a position, through the one that is now the last.
func (j *Journal) Inputs(ctx context.Context, from Position) iter.Seq2[events.Message, error] {
	return func(yield func(events.Message, error) bool) {
		end, err := j.End(ctx, InputLog)
		if err != nil {
			yield(events.Message{}, err)
			return
		}
		for record, err := range j.Read(ctx, InputLog, from.Input, end.Seq) {
			if !yield(record.Message, err) {
				return
			}
		}
	}
}

// Decisions yields every decision after a position, through the one that is now the last, each checked against the chain.
func (j *Journal) Decisions(ctx context.Context, from Position) iter.Seq2[Stored, error] {
	return func(yield func(Stored, error) bool) {
		end, err := j.End(ctx, DecisionLog)
		if err != nil {
			yield(Stored{}, err)
			return
		}
		steps := NewStepReader(ctx, j, from)
		defer steps.Close()
		for steps.Seen() < end.Seq {
			stored, genuine, err := steps.next(func(Step) {})
			if err != nil {
				yield(Stored{}, err)
				return
			}
			if genuine && !yield(stored, nil) {
				return
			}
		}
	}
}
