package processor

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/projector/latest"
	"github.com/allot/allot/test/journaltest"
)

func TestNextTick(t *testing.T) {
	const last = 10_000
	for _, c := range []struct {
		name     string
		progress Progress
		steady   bool
		at       events.Time
		tick     events.Tick
	}{
		{name: "nothing due", steady: true},
		{"a wait", Progress{due: allocator.Due{Wait: last + 700}}, true, last + 700, events.Tick{}},
		{"a wait, after an outage", Progress{due: allocator.Due{Wait: last + 700}}, false, last + 700, events.Tick{SpareNodes: true}},
		{"a wait on the heels of a tick", Progress{due: allocator.Due{Wait: last + 1}}, true, last + 50, events.Tick{}},
		{"a wait that a tick left due", Progress{due: allocator.Due{Wait: last}}, true, last + 1000, events.Tick{}},
		{"a review", Progress{due: allocator.Due{Review: true, Wait: last + 5000}}, true, last + 1000, events.Tick{}},
		{"a node's loss", Progress{due: allocator.Due{NodeLoss: last + 300}}, true, last + 300, events.Tick{}},
		{name: "a node's loss, after an outage", progress: Progress{due: allocator.Due{NodeLoss: last + 300}}},
		{"a mark", Progress{Unmarked: markEvery}, true, last + 1000, events.Tick{Mark: true}},
		{name: "a mark that would cost more than it saves", progress: Progress{Unmarked: markEvery, Objects: markEvery + 1}, steady: true},
	} {
		c.progress.lastTick = last
		if tick, at := c.progress.nextTick(0, c.steady); at != c.at || at != 0 && tick != c.tick {
			t.Errorf("%s: got %+v at %d, want %+v at %d", c.name, tick, at, c.tick, c.at)
		}
	}
}

func TestSilenceCountsOnlyAWholeTimeoutAfterEachOutage(t *testing.T) {
	const timeout = 8 * time.Second
	var w outageTracker
	now, logNow := time.Unix(1000, 0), events.Time(5)
	pass := func(local, log time.Duration) bool {
		now, logNow = now.Add(local), logNow.Add(events.Duration(log))
		return w.observe(now, logNow, timeout)
	}
	for _, outage := range []struct {
		name       string
		local, log time.Duration
	}{
		{"the start", 0, 0},
		{"a pause of the process", timeout / 2, timeout / 2},
		{"a suspended machine", probePeriod, time.Hour},
		{"a clock set back", probePeriod, -time.Minute},
	} {
		var waited time.Duration
		for steady := pass(outage.local, outage.log); !steady && waited < 2*timeout; steady = pass(probePeriod, probePeriod) {
			waited += probePeriod
		}
		if waited != timeout {
			t.Errorf("after %s, steady in %v", outage.name, waited)
		}
		if !pass(time.Second, time.Second) {
			t.Errorf("after %s, a delay of a second counts as an outage", outage.name)
		}
	}
}

func TestTicksComeOnlyWhenDue(t *testing.T) {
	r := newRig(t)
	var probes latest.Value[int]
	p, _ := r.start(interceptedLog{Journal: r.log, probed: func(*journal.End) error {
		probes.Update(func(n *int) { *n++ })
		return nil
	}})
	quiet := func() {
		enough := probes.Load() + 4 // after the first two, they come a second apart
		must(probes.Await(r.ctx, func(n int) bool { return n >= enough }))
	}
	r.send("n1", journaltest.Node(1))
	r.send("joe", journaltest.Request("runs", 1))
	quiet()
	if ticks := r.ticks(); len(ticks) > 0 {
		t.Fatalf("%d ticks with nothing due", len(ticks))
	}

	const maxWait = events.Duration(400 * time.Millisecond)
	request := journaltest.Request("waits", 1)
	request.MaxWait = new(maxWait)
	r.send("joe", request)
	if vetoed, dropped := r.await(events.KindVetoed), r.await(events.KindDropped); dropped.Time < vetoed.Time.Add(maxWait) {
		t.Errorf("vetoed at %d, and dropped at %d", vetoed.Time, dropped.Time)
	}
	quiet()
	ticks := r.ticks()
	if len(ticks) > 3 || !ticks[0].Body.(*events.Tick).SpareNodes {
		t.Errorf("one deadline, soon after the start, took %d ticks, the first %+v", len(ticks), ticks[0].Body)
	}
	r.verify(0, p)
}

func TestTimersRunAfterAnInputThatIsStampedAYearAhead(t *testing.T) {
	r := newRig(t)
	const year, maxWait = events.Duration(365 * 24 * time.Hour), events.Duration(400 * time.Millisecond)
	r.setNodeTimeout(time.Second)
	r.send("n1", journaltest.Node(1))
	request := journaltest.Request("waits", 2)
	request.MaxWait = new(maxWait)
	r.send("joe", request)
	r.start(interceptedLog{Journal: r.log, read: func(input *journal.Record) {
		if input.Seq == r.last {
			input.Time = input.Time.Add(year)
		}
	}})
	vetoed, shifted := r.await(events.KindVetoed), r.await(events.KindClockShifted)
	if ahead := time.Duration(shifted.Fact.(*events.ClockShifted).AheadMillis) * time.Millisecond; (time.Duration(year) - ahead).Abs() > time.Minute {
		t.Errorf("the log's clock is %v ahead", ahead)
	}
	if dropped := r.await(events.KindDropped); dropped.Time < vetoed.Time.Add(maxWait) {
		t.Errorf("vetoed at %d, and dropped at %d", vetoed.Time, dropped.Time)
	}
	if lost := r.await(events.KindNodeLost); lost.Time < shifted.Time+1000 {
		t.Errorf("the clock shifted at %d, and the node was lost at %d", shifted.Time, lost.Time)
	}
}

func TestANodeIsLostOnlyAfterAWholeTimeoutWithoutAnOutage(t *testing.T) {
	r := newRig(t)
	const timeout = time.Second
	r.setNodeTimeout(timeout)
	r.send("n1", journaltest.Node(1))
	var probes, lastFailure atomic.Int64
	r.start(interceptedLog{Journal: r.log, probed: func(end *journal.End) error {
		if n := probes.Add(1); n < 4 || n > 5 {
			return nil
		}
		lastFailure.Store(int64(end.Time))
		return errors.New("out of reach")
	}})
	lost := r.await(events.KindNodeLost)
	if back := events.Time(lastFailure.Load()); back == 0 || lost.Time < back.Add(events.Duration(timeout)) {
		t.Errorf("the log was out of reach until %d, and the node was lost at %d", back, lost.Time)
	}
	if ticks := r.ticks(); len(ticks) > 2 {
		t.Errorf("losing one node took %d ticks", len(ticks))
	}
}

func TestNodesGetTimeToLeaveANATSServerThatFallsSilent(t *testing.T) {
	const timeout = 8 * time.Second
	var w outageTracker
	now := time.Unix(1000, 0)
	unsteadyFor := func(absent int) (waited time.Duration) {
		for ; ; waited += probePeriod {
			now = now.Add(probePeriod)
			w.countAbsent(now, absent, timeout)
			if w.observe(now, events.Time(now.UnixMilli()), timeout) {
				return waited
			}
		}
	}
	got := []time.Duration{unsteadyFor(0), unsteadyFor(1), unsteadyFor(1), unsteadyFor(0), unsteadyFor(1)}
	if want := []time.Duration{timeout, 2 * timeout, 0, 0, 2 * timeout}; !slices.Equal(got, want) {
		t.Errorf("unsteady for %v, want %v", got, want)
	}
}

func TestRefusedInputsAreAnOutage(t *testing.T) {
	for name, refuse := range map[string]func(*Processor, *journal.End){
		"a full log":   func(_ *Processor, end *journal.End) { end.Full = true },
		"an interrupt": func(p *Processor, _ *journal.End) { p.ReportOutage() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			const timeout = time.Second
			r.setNodeTimeout(timeout)
			r.send("n1", journaltest.Node(1))
			var running latest.Value[*Processor]
			var probes, lastRefusal atomic.Int64
			p, _ := r.start(interceptedLog{Journal: r.log, probed: func(end *journal.End) error {
				if probes.Add(1) <= 8 {
					refuse(must(running.Await(r.ctx, func(p *Processor) bool { return p != nil })), end)
					lastRefusal.Store(int64(end.Time))
				}
				return nil
			}})
			running.Store(p)
			if lost, back := r.await(events.KindNodeLost), events.Time(lastRefusal.Load()); lost.Time < back.Add(events.Duration(timeout)) {
				t.Errorf("inputs were refused until %d, and the node was lost at %d", back, lost.Time)
			}
			if ticks := r.ticks(); ticks[len(ticks)-1].Body.(*events.Tick).SpareAfter == 0 {
				t.Error("the tick that lost the node could have been delayed for any time")
			}
		})
	}
}

func TestANewLogIsOpenedAfterAMinute(t *testing.T) {
	r := newRig(t)
	var later atomic.Int64
	p, _ := r.start(interceptedLog{Journal: r.log, probed: func(end *journal.End) error {
		end.Time += events.Time(later.Load())
		return nil
	}})
	r.send("n1", journaltest.Node(1))
	r.verify(0, p)
	later.Store(60_000)
	if opened := r.await(events.KindOpened); opened.N != 2 {
		t.Errorf("it is decision %d", opened.N)
	}
}
