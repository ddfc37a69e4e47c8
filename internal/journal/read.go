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
	"github.com/allot/allot/internal/ctxutil"
)

// Forever, as the end of a read's range, makes it wait for new messages until the context is done.
const Forever uint64 = math.MaxUint64

const (
	// reopenPause keeps a reader from spinning while the broker is away.
	reopenPause = 100 * time.Millisecond
	// After an undeliverable message, this many are fetched one by one. That takes about as long as detecting another such message.
	maxFetched = 10_000
)

// Source is read access to the logs. [Journal] implements it.
type Source interface {
	End(ctx context.Context, which Stream) (End, error)
	Read(ctx context.Context, which Stream, after, through uint64) iter.Seq2[Record, error]
}

// Read yields a log's messages in the range (after, through], and stops at an error. A gap is [ErrDamaged].
func (j *Journal) Read(ctx context.Context, which Stream, after, through uint64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		if after >= through {
			return
		}
		read := j.read
		if j.getsOnly {
			read = j.readByGets
		}
		if err := read(ctx, which, after, through, yield); err != nil {
			yield(Record{}, cmp.Or(ctx.Err(), err))
		}
	}
}

// read replaces each consumer that fails, and gives up after callTimeout without progress.
func (j *Journal) read(ctx context.Context, which Stream, last, through uint64, yield func(Record, error) bool) error {
	var failingSince time.Time
	for {
		// NATS may place a consumer on a dead server and never answer, so wait briefly at first. The wait
		// grows in case the broker is just slow.
		wait := firstWait
		if !failingSince.IsZero() {
			wait = max(wait, time.Since(failingSince)/3)
		}
		from := last
		c, err := j.openConsumer(ctx, which, last, wait)
		if err == nil {
			last, err = j.drain(ctx, c, which, last, through, yield)
		}
		if last == from && isAny(err, errStalled, errSilent, errLostDelivery) {
			last, err = j.fetchSingly(ctx, which, last, through, yield, err)
		}
		if err == nil {
			return nil
		}
		if ctx.Err() != nil || Permanent(err) {
			return err
		}
		if last > from || c != nil && time.Since(c.opened) > callTimeout {
			failingSince = time.Time{}
		}
		switch {
		case errors.Is(err, errUnread):
			continue
		case failingSince.IsZero():
			failingSince = time.Now()
			j.logger.Warn("reading a log starts again", "stream", j.name(which), "after", last, "cause", err)
		case time.Since(failingSince) > callTimeout:
			return err
		}
		if err := ctxutil.Sleep(ctx, reopenPause); err != nil {
			return err
		}
	}
}

// drain yields a consumer's messages, deletes the consumer, and returns the last sequence yielded.
func (j *Journal) drain(ctx context.Context, c *logConsumer, which Stream, last, through uint64, yield func(Record, error) bool) (_ uint64, err error) {
	defer func() {
		c.stop(nil)
		if err != nil && ctx.Err() == nil {
			go c.delete() // its server may be dead, and the next consumer must not wait for it
		} else {
			c.delete()
		}
	}()
	for ; last < through; last++ {
		message, err := c.next(last)
		if err != nil {
			return last, err
		}
		j.ends[which].raise(message.Sequence)
		// A consumer silently skips deleted and corrupt messages.
		if message.Sequence != last+1 {
			return last, j.explainGap(ctx, which, last+1)
		}
		if which == InputLog {
			if err := j.awaitSync(ctx, message); err != nil {
				return last, err
			}
		}
		if !yield(newRecord(message), nil) {
			break
		}
	}
	return last, nil
}

// fetchSingly gets messages from the leader when a consumer cannot deliver them, as can happen to one with
// trace headers. It returns the last sequence yielded and, unless the read is over, the consumer's failure.
func (j *Journal) fetchSingly(ctx context.Context, which Stream, last, through uint64, yield func(Record, error) bool, failure error) (uint64, error) {
	from, end := last, min(through, last+maxFetched, j.ends[which].load())
	for ; last < end; last++ {
		brief, cancel := context.WithTimeout(ctx, stallAfter)
		message, err := j.getFromLeader(brief, j.name(which), getRequest{Seq: last + 1})
		cancel()
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return last, j.explainGap(ctx, which, last+1)
		}
		// In some brokers' JSON, such a subject looks the same as invalid UTF-8. Let a consumer try the message first.
		if err != nil || last > from && strings.Contains(message.Subject, "\uFFFD\uFFFD") {
			break
		}
		if !yield(newRecord(message), nil) || message.Sequence == through {
			return last, nil
		}
	}
	return last, failure
}

// checkEnds looks for a gap at the start of the range, and at the log's end, where no later message would reveal it.
func (j *Journal) checkEnds(ctx context.Context, which Stream, stream jetstream.Stream, after uint64) error {
	switch state := stream.CachedInfo().State; {
	case state.LastSeq < after:
		return missingError(stream, after)
	case state.LastSeq == after:
		return nil
	case state.FirstSeq > after+1:
		return missingError(stream, after+1)
	case j.viaLeafNode(): // a gap at the end shows later, as a stall
		return nil
	default:
		return j.checkReadable(ctx, which, stream, state.LastSeq)
	}
}

// checkReadable fetches a message to prove that it exists, since a stream's counts include corrupt messages.
func (j *Journal) checkReadable(ctx context.Context, which Stream, stream jetstream.Stream, seq uint64) error {
	// A read-only caller accepts any replica's copy. A server asks only the leader, so as not to wait for a replica that hangs.
	if !j.forServer {
		if _, err := stream.GetMsg(ctx, seq); err == nil {
			return nil
		}
	}
	_, err := j.getFromLeader(ctx, j.name(which), getRequest{Seq: seq})
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return j.explainGap(ctx, which, seq)
	}
	return err
}

// explainGap finds out why a consumer skipped a message: it was trimmed, it is lost, or only one replica lacks it.
func (j *Journal) explainGap(ctx context.Context, which Stream, seq uint64) error {
	if _, _, err := j.get(ctx, which, seq); !errors.Is(err, errNotInLogs) {
		return cmp.Or(err, fmt.Errorf("a replica lacks message %d, which the leader has", seq))
	}
	// The log may have been trimmed since the consumer was opened.
	stream, err := j.logStream(ctx, which)
	if err != nil {
		return err
	}
	return missingError(stream, seq)
}

func missingError(stream jetstream.Stream, seq uint64) error {
	info := stream.CachedInfo()
	if seq < info.State.FirstSeq {
		return fmt.Errorf("%w: message %d of %s is missing, as the stream starts at %d", ErrTrimmed, seq, info.Config.Name, info.State.FirstSeq)
	}
	return fmt.Errorf("%w: message %d of %s is missing; restore both streams from a backup", ErrDamaged, seq, info.Config.Name)
}

// awaitSync waits until a batch of inputs is on disk, so that no decision is stored before its input.
// An unreplicated stream delivers an atomic batch before syncing it, but answers a get only afterwards.
func (j *Journal) awaitSync(ctx context.Context, m *jetstream.RawStreamMsg) error {
	if m.Header.Get(jetstreamext.BatchSeqHeader) != "1" {
		return nil
	}
	// Any get will do, so ask for a message that does not exist.
	if _, err := j.getFromLeader(ctx, j.name(InputLog), getRequest{Seq: Forever}); !errors.Is(err, jetstream.ErrMsgNotFound) {
		return err
	}
	return nil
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

// Inputs yields the inputs from after a position to the log's current end.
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

// Decisions yields the decisions from after a position to the log's current end, and checks each against the chain.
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
