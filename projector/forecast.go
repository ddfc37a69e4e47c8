package projector

import (
	"context"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

const (
	// forecastPatience is the longest that a query with a deadline waits for its forecast. It is then answered without one.
	forecastPatience = 2 * time.Second
	// From largeCluster objects on, a future is used for reuseFactor times as long as it took to work out, even if the cluster has moved on.
	largeCluster = 2_000
	reuseFactor  = 10
	// keepFuture is how long an unused future keeps its copy of the state in memory.
	keepFuture = 30 * time.Second
)

// forecaster shares one future among all who ask, so that thousands of them cost one clone and at most one core.
type forecaster struct {
	// turn has room for one token. Whoever put it there may use the other fields.
	turn   chan struct{}
	future *allocator.Future
	// reusableUntil is zero for a small cluster.
	reusableUntil time.Time
	forget        *time.Timer
}

// forecast adds the expected start to an explanation that was made at the given moment.
func (p *Projector) forecast(ctx context.Context, why *events.Why, at events.Moment) {
	if !needsFuture(why, at) {
		return
	}
	ctx, cancel := withPatience(ctx)
	defer cancel()
	f := &p.forecaster
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		why.Forecast = &events.Forecast{AsOf: at.Time, NoStart: events.NoStartBusy}
		return
	}
	began := time.Now()
	if !f.serves(why, at) {
		f.future = nil // so that two copies are not alive at once
		clone, _ := p.Clone()
		f.begin(clone, began)
	}
	readFuture(ctx, f.future, why, at)
	f.noteUse(time.Since(began))
}

// forecastOn is like forecast, but uses up a clone that nobody else has. It returns the victims of a planned preemption.
func forecastOn(ctx context.Context, clone *allocator.Allocator, why *events.Why) []events.Preempting {
	at := momentOf(clone)
	if !needsFuture(why, at) {
		return nil
	}
	ctx, cancel := withPatience(ctx)
	defer cancel()
	return readFuture(ctx, clone.Future(), why, at)
}

// needsFuture gives the forecast itself if the explanation already settles it.
func needsFuture(why *events.Why, at events.Moment) bool {
	if why.Verdict == events.VerdictNeverFits {
		why.Forecast = &events.Forecast{AsOf: at.Time, NoStart: events.NoStartNeverFits}
	}
	return why.State == events.PhaseWaiting && why.Forecast == nil
}

// withPatience leaves time to answer the query. It sets no limit where the asker has none, so that a log file always gives the same answer.
func withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, limited := ctx.Deadline(); limited {
		return context.WithTimeout(ctx, min(forecastPatience, time.Until(deadline)/2))
	}
	return context.WithCancel(ctx)
}

// readFuture completes an explanation, and returns the victims of a planned preemption.
func readFuture(ctx context.Context, future *allocator.Future, why *events.Why, at events.Moment) []events.Preempting {
	outOfTime := func() bool { return ctx.Err() != nil }
	if why.Chain != nil && needsFuture(why.Chain.End, at) {
		readFuture(ctx, future, why.Chain.End, at)
	}
	why.ExpectedStart, why.Forecast = future.StartOf(why.Request, outOfTime)
	victims := future.RevisePreemption(why, outOfTime)
	for i := range why.ReservedBy {
		reviseReservation(&why.ReservedBy[i], future, outOfTime)
	}
	if why.ExpectedStart != 0 {
		why.ExpectedStart = max(why.ExpectedStart, at.Time)
	}
	if future.HoldsAt(positionAt(at)) {
		why.Forecast.AsOf = at.Time
	}
	return victims
}

// reviseReservation gives another request's reservation the start that an answer about that request would have.
func reviseReservation(v *events.ReservationView, future *allocator.Future, outOfTime func() bool) {
	if v.Held {
		return
	}
	if start, forecast := future.StartOf(v.Request, outOfTime); start != 0 || forecast.DroppedAt != 0 {
		v.ExpectedStart, v.DroppedAt = start, forecast.DroppedAt
	}
}

func positionAt(at events.Moment) allocator.Position {
	return allocator.Position{Seq: at.Seq, N: at.N, Time: at.Time}
}

// serves reports whether the future is recent enough for an explanation.
func (f *forecaster) serves(why *events.Why, at events.Moment) bool {
	if f.future == nil || why.Preemption != nil && !f.future.Preempts() {
		return false
	}
	from := f.future.From()
	return from.Seq >= at.Seq || f.future.HoldsAt(positionAt(at)) || why.WaitingSince < from.Time && time.Now().Before(f.reusableUntil)
}

func (f *forecaster) begin(clone *allocator.Allocator, now time.Time) {
	f.reusableUntil = time.Time{}
	if clone.Objects() >= largeCluster {
		f.reusableUntil = now
	}
	f.future = clone.Future()
}

func (f *forecaster) noteUse(took time.Duration) {
	if !f.reusableUntil.IsZero() {
		f.reusableUntil = f.reusableUntil.Add(reuseFactor * took)
	}
	if f.forget != nil {
		f.forget.Stop()
	}
	f.forget = time.AfterFunc(keepFuture, func() {
		f.turn <- struct{}{}
		f.future = nil
		<-f.turn
	})
}
