package processor

import (
	"context"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/projector/latest"
)

// fakeLog is both logs in memory. It answers at once and has no faults: a [link] adds those.
type fakeLog struct{ latest.Value[contents] }

type contents struct {
	streams [2][]journal.Record
	// written is the decision log without its foreign messages.
	written []journal.Record
	// closed makes the input log refuse more inputs. Otherwise ticks would keep extending it.
	closed bool
}

func (c *contents) add(which journal.Stream, record journal.Record) {
	record.Seq, record.Time = c.end(which)+1, logTime()
	c.streams[which] = append(c.streams[which], record)
}

func (c contents) end(which journal.Stream) uint64 { return uint64(len(c.streams[which])) }

// lastDecision returns the last that a processor stored, or a zero one.
func (c contents) lastDecision() events.Decision {
	if len(c.written) == 0 {
		return events.Decision{}
	}
	return must(events.DecodeDecision(c.written[len(c.written)-1].Data))
}

func logTime() events.Time { return events.Time(time.Now().UnixMilli()) }

func (l *fakeLog) End(_ context.Context, which journal.Stream) (journal.End, error) {
	return journal.End{Seq: l.Load().end(which), Time: logTime()}, nil
}

func (l *fakeLog) Read(ctx context.Context, which journal.Stream, after, through uint64) iter.Seq2[journal.Record, error] {
	return func(yield func(journal.Record, error) bool) {
		for i := after; i < through; i++ {
			c, err := l.Await(ctx, func(c contents) bool { return c.end(which) > i })
			if err != nil {
				yield(journal.Record{}, err)
				return
			}
			if !yield(c.streams[which][i], nil) {
				return
			}
		}
	}
}

// commit stores decisions if the log ends at the fence.
func (l *fakeLog) commit(fence uint64, records []journal.Record) (err error) {
	l.Update(func(c *contents) {
		if c.end(journal.DecisionLog) != fence {
			err = journal.ErrFenced
			return
		}
		for _, record := range records {
			c.add(journal.DecisionLog, record)
		}
		c.written = append(c.written, records...)
	})
	return err
}

func (l *fakeLog) publish(subject string, data []byte) (seq uint64, err error) {
	l.Update(func(c *contents) {
		if c.closed {
			err = context.DeadlineExceeded
			return
		}
		c.add(journal.InputLog, journal.Record{Message: events.Message{Subject: subject, Data: data}})
		seq = c.end(journal.InputLog)
	})
	return seq, err
}

// addForeign puts a message that is no decision in the decision log, and says of which kind.
func (l *fakeLog) addForeign(random *rand.Rand) fault {
	c := l.Load()
	kind := storedAck
	record := journal.Record{Message: events.Message{Subject: cluster.DecisionSubject("cluster"), Data: []byte(`{"stream":"ALLOT_IN","seq":1}`)}}
	switch choice := random.IntN(3); {
	case choice == 0 && len(c.written) > 0:
		kind, record = copiedDecision, c.written[random.IntN(len(c.written))]
	case choice == 1:
		last := c.lastDecision()
		next := events.Decision{N: last.N + 1, Cause: last.Cause + random.Uint64N(3), Last: true, Fact: &events.Marked{}}
		kind = lookalikeDecision
		record, _ = journal.Seal(cluster, next, 1, chain.Hash{}, chain.Hash{})
	}
	l.Update(func(c *contents) { c.add(journal.DecisionLog, record) })
	return kind
}
