package allocator_test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/test/workload"
)

func hasTime() bool { return false }

// sequel acts as the nodes and the server of a cluster in which all work ends as expected, and nothing arrives.
type sequel struct {
	*allocator.Allocator
	lastTick events.Time
	ends     []sequelEnd
	// first has each request's first start or drop.
	first map[events.RequestID]fate
	// victims counts the allocations that are stopped for each request at each time.
	victims map[preemption]int
}

type preemption struct {
	request events.RequestID
	at      events.Time
}

// fate is zero for a request that waits for ever.
type fate struct {
	at      events.Time
	dropped bool
}

// matches allows a second, since a server's ticks come a second apart, and vetoes shift their phase.
func (f fate) matches(other fate) bool {
	return f.dropped == other.dropped && max(f.at-other.at, other.at-f.at) <= 1000
}

type sequelEnd struct {
	at      events.Time
	order   uint64
	id      events.AllocationID
	node    string
	guessed bool
}

// newSequel takes the number of the decision that granted each allocation.
func newSequel(a *allocator.Allocator, granted map[events.AllocationID]uint64) *sequel {
	s := &sequel{Allocator: a, lastTick: a.Position().Time - 1000, first: map[events.RequestID]fate{}, victims: map[preemption]int{}}
	for _, r := range a.Requests(0) {
		_, allocations, _ := a.Request(r.Request)
		for _, v := range allocations {
			if at, basis := a.LikelyEnd(v.Allocation); v.Stopping == "" || basis != events.BasisGuess {
				s.ends = append(s.ends, sequelEnd{at, granted[v.Allocation], v.Allocation, v.Node, basis == events.BasisGuess})
			}
		}
	}
	return s
}

// step returns false once nothing more will happen.
func (s *sequel) step() bool {
	due, tick := s.Due(), events.Time(0)
	if due.Wait != 0 {
		tick = due.Wait
	}
	if due.Wait != 0 && due.Wait <= s.lastTick || due.Review && (tick == 0 || s.lastTick+1000 < tick) {
		tick = s.lastTick + 1000
	}
	if tick != 0 {
		tick = max(tick, s.Position().Time)
	}
	slices.SortFunc(s.ends, func(x, y sequelEnd) int { return cmp.Or(cmp.Compare(x.at, y.at), cmp.Compare(x.order, y.order)) })
	switch {
	case len(s.ends) > 0 && (tick == 0 || s.ends[0].at <= tick):
		s.Learn(!s.ends[0].guessed)
		s.observe(s.Try(s.ends[0].at, s.ends[0].node, &events.Complete{Allocation: s.ends[0].id}))
	case tick != 0:
		s.lastTick = tick
		s.observe(s.Try(tick, "", &events.Tick{SpareNodes: true}))
	default:
		return false
	}
	return true
}

func (s *sequel) observe(decisions []events.Decision) {
	var started []events.Decision
	for _, d := range decisions {
		switch f := d.Fact.(type) {
		case *events.Allocated:
			s.first[f.Request], started = cmp.Or(s.first[f.Request], fate{d.Time, false}), append(started, d)
		case *events.Dropped:
			s.first[f.Request] = cmp.Or(s.first[f.Request], fate{d.Time, true})
		case *events.Preempting:
			s.victims[preemption{f.For, d.Time}]++
		case *events.Released:
			s.ends = slices.DeleteFunc(s.ends, func(e sequelEnd) bool { return e.id == f.Allocation })
			started = slices.DeleteFunc(started, func(e events.Decision) bool { return e.Fact.(*events.Allocated).Allocation == f.Allocation })
		}
	}
	for _, d := range started {
		f := d.Fact.(*events.Allocated)
		_, basis := s.LikelyEnd(f.Allocation)
		s.ends = append(s.ends, sequelEnd{d.Time.Add(cmp.Or(f.ExpectedRun, s.ExpectedRun(f.Request))), d.N, f.Allocation, f.Node, basis == events.BasisGuess})
	}
}

// checkForecasts compares the forecast of every waiting request with what then happens, and counts the kinds of answer.
func checkForecasts(a *allocator.Allocator, granted map[events.AllocationID]uint64, seen map[events.NoStart]int) error {
	restored, err := stored(a)
	if err != nil {
		return err
	}
	shared, happened := restored.Future(), newSequel(a.Clone(), granted)
	for steps := 0; steps < 100_000 && happened.step(); steps++ {
	}
	for _, r := range a.Requests(0) {
		if r.Pending == 0 {
			continue
		}
		start, forecast := a.Clone().Future().StartOf(r.Request, hasTime)
		if again, other := shared.StartOf(r.Request, hasTime); again != start || *other != *forecast {
			return fmt.Errorf("%s has %d, %+v, but %d, %+v from a checkpoint's shared future", r.Request, start, forecast, again, other)
		}
		seen[forecast.NoStart]++
		said := fate{cmp.Or(start, forecast.DroppedAt), forecast.NoStart == events.NoStartDropped}
		if !said.matches(happened.first[r.Request]) {
			return fmt.Errorf("the forecast for %s is %d, %+v, and what happens is %+v", r.Request, start, forecast, happened.first[r.Request])
		}
		if err := happened.checkOutlook(a, shared, r.Request); err != nil {
			return fmt.Errorf("%s: %w", r.Request, err)
		}
	}
	return nil
}

// checkOutlook compares what why says of preemption with what then happens.
func (s *sequel) checkOutlook(a *allocator.Allocator, shared *allocator.Future, id events.RequestID) error {
	why := revisedWhy(a, a.Clone().Future(), id)
	o, other := why.Preemption, revisedWhy(a, shared, id).Preemption
	switch {
	case !reflect.DeepEqual(o, other):
		return fmt.Errorf("the outlook is %+v, but %+v from a shared future", o, other)
	case o == nil:
	case o.Turn != nil && why.Forecast.ProtectedUntil != 0 && (o.Turn.EarnedAt == 0 || o.Turn.EarnedAt > why.ExpectedStart):
		return fmt.Errorf("it starts on its turn at %d, and the turn is %+v", why.ExpectedStart, o.Turn)
	case o.Victims > 0 && !s.stops(id, o.Victims, o.At):
		return fmt.Errorf("%+v is promised, and what happens is %v", o, s.victims)
	case o.Later != nil && !s.stops(id, o.Later.Victims, o.Later.At):
		return fmt.Errorf("%+v is expected later, and what happens is %v", o.Later, s.victims)
	}
	return nil
}

func revisedWhy(a *allocator.Allocator, future *allocator.Future, id events.RequestID) events.Why {
	why, _ := a.Why(id)
	why.ExpectedStart, why.Forecast = future.StartOf(id, hasTime)
	future.RevisePreemption(&why, hasTime)
	return why
}

// stops reports whether so many allocations are stopped for a request at about a time.
func (s *sequel) stops(id events.RequestID, victims int, at events.Time) bool {
	for p, count := range s.victims {
		if p.request == id && count == victims && (fate{at: p.at}).matches(fate{at: at}) {
			return true
		}
	}
	return false
}

func TestForecastsComeTrue(t *testing.T) {
	t.Parallel()
	seen := map[events.NoStart]int{}
	seeds := []uint64{17} // a request clears room for a further allocation in the millisecond in which its first starts
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		a, granted := allocator.New(), map[events.AllocationID]uint64{}
		workload.Generate(seed, func(in events.Input) []events.Decision {
			decisions := a.Step(in)
			for _, d := range decisions {
				if f, ok := d.Fact.(*events.Allocated); ok {
					granted[f.Allocation] = d.N
				}
			}
			if in.Seq%40 == seed%40 {
				if err := checkForecasts(a, granted, seen); err != nil {
					t.Errorf("seed %d, after input %d: %v", seed, in.Seq, err)
				}
			}
			return decisions
		})
	}
	for _, kind := range []events.NoStart{"", events.NoStartBlocked} {
		if seen[kind] == 0 {
			t.Errorf("no forecast was of the kind %q: %v", kind, seen)
		}
	}
	t.Log(seen)
}

// line has one node, and so many requests that each take all of it for a second.
func line(length int) *allocator.Allocator {
	a := allocator.New()
	a.Try(1000, "n1", &events.Heartbeat{Resources: shape(1, 1)})
	for i := range length {
		a.Try(1000, "ann", &events.Request{ID: fmt.Sprint("r", i), Resources: shape(1, 1), Estimate: events.Duration(time.Second)})
	}
	return a
}

func TestAForecastIsBounded(t *testing.T) {
	t.Parallel()
	future := line(30_000).Future()
	if _, forecast := future.StartOf("ann/r29999", hasTime); forecast.NoStart != events.NoStartTooFar {
		t.Errorf("the last in line has %+v", forecast)
	}
	if start, forecast := future.StartOf("ann/r5000", hasTime); start != 5_001_000 || forecast.Estimates != 5000 {
		t.Errorf("number 5,000 in line has %d, %+v", start, forecast)
	}
}

func TestAForecastGoesOnAfterRunningOutOfTime(t *testing.T) {
	t.Parallel()
	future, steps := line(10).Future(), 0
	if _, forecast := future.StartOf("ann/r9", func() bool { steps++; return steps > 3 }); forecast.NoStart != events.NoStartBusy {
		t.Errorf("out of time, it has %+v", forecast)
	}
	if start, _ := future.StartOf("ann/r9", hasTime); start != 10_000 {
		t.Errorf("asked again, it starts at %d", start)
	}
}

// BenchmarkForecast clones the cluster of churn, whose work ends at different times, and asks about a request so many places back.
func BenchmarkForecast(b *testing.B) {
	for name, config := range map[string]events.Config{"usual": usualConfig(), "all-rules": withAllRules()} {
		c, running := newBenchCluster(b, benchNodes, config), 16*benchNodes
		var ids []events.RequestID
		for i := range running + 51_000 {
			in := c.request(i%benchApps, events.Request{Resources: shape(4, 16), Estimate: events.Duration(time.Duration(600+7919*i%86_400) * time.Second)})
			c.step(in)
			ids = append(ids, events.NewRequestID(in.Sender, in.Body.(*events.Request).ID))
		}
		for _, back := range []int{0, 3001, 50_001} {
			b.Run(fmt.Sprintf("%s/back=%d", name, back), func(b *testing.B) {
				var forecast *events.Forecast
				for b.Loop() {
					_, forecast = c.Clone().Future().StartOf(ids[running+back], hasTime)
				}
				b.ReportMetric(float64(forecast.Estimates), "ends-before")
			})
		}
	}
}
