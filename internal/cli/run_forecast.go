package cli

import (
	"context"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// A waiting run first asks for a forecast after firstForecast, so that a short wait costs the server nothing, and
// a burst of runs shares one. It asks again after nextForecast, and then half as often each time.
const (
	firstForecast = time.Second
	nextForecast  = time.Minute
	// A new expected start is reported if it has moved by more than this many milliseconds.
	noticeableShift = 60_000
)

// beginForecasts starts to report who has the request's share and when it is expected to start, unless that is under way.
func (j *job) beginForecasts(ctx context.Context) {
	if j.stopForecasts != nil || !j.foreground || j.asJSON {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	j.stopForecasts = func() { cancel(); <-done }
	go func() {
		defer close(done)
		j.reportForecasts(ctx)
	}()
}

func (j *job) endForecasts() {
	if j.stopForecasts != nil {
		j.stopForecasts()
		j.stopForecasts = nil
	}
}

func (j *job) reportForecasts(ctx context.Context) {
	var last *events.Why
	var lastCause waitCause
	for pause := firstForecast; ; pause = max(nextForecast, 2*pause) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		reply, err := j.cluster.Why(ctx, j.id)
		if err != nil {
			continue // the run goes on without a forecast
		}
		why, now := &reply.Why, max(reply.Time, wallClock())
		if cause := causeOf(why); cause != lastCause {
			lastCause = cause
			for _, line := range text.Contention(why, now) {
				j.progress(line)
			}
		}
		if isNews(why, last) {
			last = why
			j.progress(text.ExpectedStart(why, now))
		}
	}
}

// waitCause is the part of [text.Contention] that is worth saying again when it changes.
type waitCause struct {
	over          string
	preemptionOff bool
	prospect      events.Prospect
}

func causeOf(why *events.Why) (cause waitCause) {
	if i := why.Imbalance; i != nil && i.Owed && len(i.Over) > 0 {
		cause.over, cause.preemptionOff = i.Over[0].Queue, i.PreemptionOff
	}
	if why.Preemption != nil {
		cause.prospect = why.Preemption.Prospect
	}
	return cause
}

func isNews(why, last *events.Why) bool {
	if why.Forecast == nil || why.Forecast.NoStart == events.NoStartBusy {
		return false
	}
	return last == nil || why.Forecast.NoStart != last.Forecast.NoStart ||
		max(why.ExpectedStart-last.ExpectedStart, last.ExpectedStart-why.ExpectedStart) > noticeableShift
}
