package processor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/test/journaltest"
)

func TestABacklogSharesBatches(t *testing.T) {
	r := newRig(t)
	const inputs = 400
	r.sendRandom(1, inputs)
	var appends atomic.Int64
	p, _ := r.start(interceptedLog{Journal: r.log, append: func(ctx context.Context, fence uint64, records []journal.Record) (int, error) {
		appends.Add(1)
		return r.log.Append(ctx, fence, records)
	}})
	r.verify(0, p)
	if appends.Load() > inputs/2 {
		t.Errorf("%d inputs took %d appends", inputs, appends.Load())
	}
}

func TestTheLargestStepSpansBatchesAndIsMarked(t *testing.T) {
	r := newRig(t)
	p, _ := r.start(r.log)
	r.send("n1", journaltest.Node(events.MaxCount))
	r.send("joe", journaltest.Request("huge", events.MaxCount))
	r.send("joe", journaltest.Request("small", 1))
	must(p.Await(r.ctx, func(at Progress) bool { return at.N > events.MaxCount && at.Unmarked < markEvery }))
	kinds := map[events.Kind]int{}
	for _, d := range r.verify(0, p) {
		kinds[d.Fact.Kind()]++
	}
	if kinds[events.KindAllocated] != events.MaxCount || kinds[events.KindMarked] != 1 {
		t.Errorf("the log holds %v", kinds)
	}
}

func TestALogCutAfterAnyDecisionEndsTheSame(t *testing.T) {
	r := newRig(t)
	r.send("joe", journaltest.Request("first", 3))
	r.send("n1", journaltest.Node(2))
	r.send("n1", &events.Heartbeat{})
	r.send("joe", journaltest.Request("second", 2))
	r.send("joe", &events.Cancel{Request: "joe/first"})
	_, records := journaltest.Replay(t, r.log, cluster)
	for cut := range len(records) + 1 {
		if err := r.js.DeleteStream(r.ctx, cluster.DecisionStream()); err != nil {
			t.Fatal(err)
		}
		must(journal.Create(r.ctx, r.js.Conn(), cluster, 0, ""))
		for i := range cut {
			must(r.log.Append(r.ctx, uint64(i), records[i:i+1]))
		}
		p, stop := r.start(r.log)
		r.verify(0, p)
		stop()
	}
}

func TestAppendsOfUnknownOutcome(t *testing.T) {
	r := newRig(t)
	var calls int
	var delayed func()
	p, _ := r.start(interceptedLog{Journal: r.log, append: func(ctx context.Context, fence uint64, records []journal.Record) (int, error) {
		if delayed != nil {
			delayed()
			delayed = nil
		}
		calls++
		switch {
		case calls == 2: // never arrives
		case calls == 5: // arrives after the processor has looked for it
			delayed = func() { _, _ = r.log.Append(ctx, fence, records) }
		case calls%2 == 0: // arrives, and the answer is lost
			_, _ = r.log.Append(ctx, fence, records)
		default:
			return r.log.Append(ctx, fence, records)
		}
		return 0, nats.ErrTimeout
	}})
	for seed := range uint64(10) {
		r.sendRandom(seed, 15)
		must(p.AwaitInput(r.ctx, r.last))
	}
	r.verify(0, p)
}

func TestTwoProcessorsDoNotForkTheLog(t *testing.T) {
	r := newRig(t)
	first, _ := r.start(r.log)
	second, _ := r.start(r.log)
	r.sendRandom(2, 600)
	r.verify(0, first, second)
}

func TestARecordedDecisionStands(t *testing.T) {
	r := newRig(t)
	var rival events.Decision
	p, _ := r.start(interceptedLog{Journal: r.log, append: func(ctx context.Context, fence uint64, records []journal.Record) (int, error) {
		if rival.N == 0 { // a processor with other rules gets there first
			rival = events.Decision{N: 1, Cause: 1, Last: true, Fact: &events.Rejected{Node: "n1", Code: events.CodeInvalid}}
			for m, err := range r.log.Read(ctx, journal.InputLog, 0, 1) {
				rival.Time = must(m, err).Time
				record, _ := journal.Seal(cluster, rival, allocator.Rules-1, chain.Hash{}, chain.Input(chain.Hash{}, m.Message))
				must(r.log.Append(ctx, 0, []journal.Record{record}))
			}
		}
		return r.log.Append(ctx, fence, records)
	}})
	r.send("n1", journaltest.Node(4))
	r.send("joe", journaltest.Request("web", 1))
	must(p.AwaitInput(r.ctx, r.last))
	var kinds []events.Kind
	for stored, err := range r.log.Decisions(r.ctx, journal.Position{}) {
		kinds = append(kinds, must(stored, err).Decision.Fact.Kind())
	}
	if got := fmt.Sprint(kinds); got != "[rejected upgraded accepted vetoed]" {
		t.Errorf("once the node's heartbeat had been rejected, the log went %s", got)
	}
}

func TestForeignMessagesOnlyMoveTheFence(t *testing.T) {
	r := newRig(t)
	p, stop := r.start(r.log)
	const ack, rounds = `{"stream":"ALLOT_IN","seq":1}`, 4
	for seed := range uint64(rounds) {
		r.sendRandom(seed, 20)
		at := must(p.AwaitInput(r.ctx, r.last))
		must(r.js.Publish(r.ctx, "allot.in.heartbeat.n1", []byte(ack)))
		must(r.js.Publish(r.ctx, "allot.commit.cluster", []byte(ack)))
		lookalike := events.Decision{N: at.N + 1, Cause: at.Decided + 1, Last: true, Fact: &events.Marked{}}
		must(r.js.PublishMsg(r.ctx, &nats.Msg{Subject: "allot.commit.cluster", Data: lookalike.Encode(),
			Header: nats.Header{events.ChainHeader: {chain.Hash{}.String()}, events.RulesHeader: {"1"}}}))
		if seed == 1 {
			stop()
			p, stop = r.start(r.log)
		}
	}
	r.sendRandom(rounds, 20)
	r.verify(2*rounds, p)
}

func TestAnOverlongSenderIsRejectedAndStopsNothing(t *testing.T) {
	r := newRig(t)
	p, _ := r.start(r.log)
	subject := cluster.InputSubject(events.InputRequest, strings.Repeat("x", 4035))
	must(r.js.Publish(r.ctx, subject, events.Encode(journaltest.Request("web", 1))))
	r.send("n1", journaltest.Node(1))
	decisions := r.verify(0, p)
	if len(decisions) != 2 || decisions[0].Fact.Kind() != events.KindRejected || decisions[0].Fact.Topic() != "cluster" {
		t.Errorf("got %+v", decisions)
	}
}

func TestAGapStopsTheProcessor(t *testing.T) {
	r := newRig(t)
	r.sendRandom(3, 5)
	if err := must(r.js.Stream(r.ctx, cluster.InputStream())).DeleteMsg(r.ctx, 3); err != nil {
		t.Fatal(err)
	}
	p := newProcessor(r.log)
	if err := p.Run(r.ctx); !errors.Is(err, journal.ErrDamaged) || p.Progress().Decided > 2 || p.Check() == nil {
		t.Errorf("it decided %d inputs, and returned %v", p.Progress().Decided, err)
	}
}
