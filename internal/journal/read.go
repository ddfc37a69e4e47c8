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

// Forever, as the end of a read, waits for new messages until the context is done.
const Forever uint64 = math.MaxUint64

const (
	// reopenPause keeps a reader from spinning while the broker is away.
	reopenPause = 100 * time.Millisecond
	// After a message that no consumer delivers, so many are fetched singly, which takes about as long as noticing another.
	maxFetched = 10_000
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

// read goes from one feed to the next, until they have been failing for as long as any call may take.
func (j *Journal) read(ctx context.Context, which Stream, last, through uint64, yield func(Record, error) bool) error {
	var failingSince time.Time
	for {
		// NATS may put a consumer on a server that has died, and then never answers. A slow broker is given longer.
		wait := firstWait
		if !failingSince.IsZero() {
			wait = max(wait, time.Since(failingSince)/3)
		}
		from := last
		c, err := j.openConsumer(ctx, which, last, wait)
		if err == nil {
			last, err = j.drain(ctx, c, which, last, through, yield)
		}
		if last == from && undelivered(err) {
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

// drain yields what a feed gives, closes it, and returns the last sequence that it yielded.
func (j *Journal) drain(ctx context.Context, c *logConsumer, which Stream, last, through uint64, yield func(Record, error) bool) (_ uint64, err error) {
	defer func() {
		c.stop(nil)
		if err != nil && ctx.Err() == nil {
			go c.delete() // its server may be dead, and the next feed must not wait for that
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
		// A consumer passes over deleted and corrupt messages without a word.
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

func undelivered(err error) bool {
	return errors.Is(err, errStalled) || errors.Is(err, errSilent) || errors.Is(err, errLostDelivery)
}

// fetchSingly gets past messages that a feed has failed on. One with trace headers may be dropped by each NATS server that it passes.
// It returns the last sequence that it yielded and, unless the read is over, the feed's failure.
func (j *Journal) fetchSingly(ctx context.Context, which Stream, last, through uint64, yield func(Record, error) bool, failure error) (uint64, error) {
	from, end := last, min(through, last+maxFetched, j.ends[which].load())
	for ; last < end; last++ {
		brief, cancel := context.WithTimeout(ctx, stallAfter)
		message, err := j.getFromLeader(brief, j.name(which), getRequest{Seq: last + 1})
		cancel()
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return last, j.explainGap(ctx, which, last+1)
		}
		// Not every broker's JSON may tell such a subject from bytes that are not UTF-8, so a feed is tried first.
		if err != nil || last > from && strings.Contains(message.Subject, "\uFFFD\uFFFD") {
			break
		}
		if !yield(newRecord(message), nil) || message.Sequence == through {
			return last, nil
		}
	}
	return last, failure
}

// checkEnds finds a gap at the end of a log, which no later message would give away, and one at its start.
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

// checkReadable fetches a message, since a stream goes on counting one that is corrupt.
func (j *Journal) checkReadable(ctx context.Context, which Stream, stream jetstream.Stream, seq uint64) error {
	// Those who only read may make do with any replica that has it. A server must not wait for one that hangs.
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

// explainGap asks the leader for a message that a consumer passed over. The log may have been
// trimmed under its reader, or the gap be in one replica alone.
func (j *Journal) explainGap(ctx context.Context, which Stream, seq uint64) error {
	if _, _, err := j.get(ctx, which, seq); !errors.Is(err, errNotInLogs) {
		return cmp.Or(err, fmt.Errorf("a replica lacks message %d, which the leader has", seq))
	}
	// A trim may have come since the first look.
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

// awaitSync keeps a decision from reaching the disk before its input. A lone
// broker delivers an atomic batch before it has synced it, but makes a get wait.
func (j *Journal) awaitSync(ctx context.Context, m *jetstream.RawStreamMsg) error {
	if m.Header.Get(jetstreamext.BatchSeqHeader) != "1" {
		return nil
	}
	// Any get waits, and this one brings nothing back.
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
