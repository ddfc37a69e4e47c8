package processor

import (
	"context"
	"fmt"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/internal/journal"
)

const (
	// A probe asks the broker for the input log's end and time. It writes nothing.
	probePeriod = 200 * time.Millisecond
	// While no input comes, there are only this many probes in each tolerance.
	idleProbes = 5
	// Deadlines that lie closer together than this share a tick.
	minTickGap = events.Duration(50 * time.Millisecond)
	reviewGap  = events.Duration(time.Second)
	// Inputs and decisions from one mark to the next, unless there are more live objects.
	markEvery = 100_000
	// A new log's opened decision waits this long, so that the first sequences go to users' inputs.
	openAfter = events.Duration(time.Minute)
)

// sendTicks sends a tick whenever one is due.
func (p *Processor) sendTicks(ctx context.Context) error {
	var outages outageTracker
	for {
		decided := p.Progress().Decided
		pause, err := p.tickIfDue(ctx, &outages)
		if ctx.Err() != nil || journal.Permanent(err) {
			return err
		}
		p.logOutage(ctx, &p.unreachable, "reaching the input log", err)
		if err != nil {
			outages.lastProbe = time.Time{}
			_ = ctxutil.Sleep(ctx, retryPause)
		}
		p.waitToProbe(ctx, pause, decided)
	}
}

// waitToProbe waits for pause. After probePeriod a new input ends the wait, since it may have brought a deadline nearer.
func (p *Processor) waitToProbe(ctx context.Context, pause time.Duration, decided uint64) {
	_ = ctxutil.Sleep(ctx, min(pause, probePeriod))
	ctx, cancel := context.WithTimeout(ctx, pause-probePeriod)
	defer cancel()
	_, _ = p.AwaitInput(ctx, decided+1)
}

// tickIfDue probes the log, sends a tick if one is due, and returns how long to wait. It first lets the processor
// catch up, so that the previous tick is done, and no node seems silent just because its heartbeat is unread.
func (p *Processor) tickIfDue(ctx context.Context, outages *outageTracker) (time.Duration, error) {
	reached := p.Progress().Decided
	end, err := p.options.Log.End(ctx, journal.InputLog)
	if err != nil {
		return 0, err
	}
	if end.Seq < reached {
		return 0, fmt.Errorf("%w: the input log ends at message %d, and had reached %d", journal.ErrDamaged, end.Seq, reached)
	}
	probed := time.Now()
	progress, err := p.AwaitInput(ctx, end.Seq)
	if err != nil {
		return 0, err
	}
	now, ahead := progress.clock.Read(end.Time.Add(events.Duration(time.Since(probed))))
	p.full.Store(end.Full)
	if p.outageReported.Swap(false) || end.Full {
		outages.restart(time.Now())
	}
	outages.countAbsent(time.Now(), end.Absent, progress.nodeTimeout)
	tick, at := progress.nextTick(now, outages.observe(time.Now(), now, progress.nodeTimeout))
	switch idle := max(probePeriod, tolerance(progress.nodeTimeout)/idleProbes); {
	case ahead != progress.clock.Ahead: // only an input can shift the log's clock
		_, err = p.options.Log.Send(ctx, "", &events.Tick{SpareNodes: true, Open: tick.Open})
		return idle, err
	case at == 0:
		return idle, nil
	case at > now:
		return time.Duration(min(at-now, events.Time(idle.Milliseconds()))) * time.Millisecond, nil
	}
	if !tick.SpareNodes {
		tick.SpareAfter = now.Add(events.Duration(tolerance(progress.nodeTimeout)))
	}
	_, err = p.options.Log.Send(ctx, "", &tick)
	return 0, err
}

// ReportOutage tells the processor that heartbeats may be getting lost, for a reason that it cannot see itself.
func (p *Processor) ReportOutage() { p.outageReported.Store(true) }

// nextTick returns the next tick and the log time for it, which is 0 if nothing is due.
func (p Progress) nextTick(now events.Time, steady bool) (tick events.Tick, at events.Time) {
	tick = events.Tick{SpareNodes: !steady, Mark: p.Unmarked >= uint64(max(markEvery, p.Objects))}
	dueAt := func(deadline events.Time) {
		// A deadline that is still due after a tick is retried only once every reviewGap.
		when := p.lastTick.Add(reviewGap)
		if deadline > p.lastTick {
			when = max(deadline, p.lastTick.Add(minTickGap))
		}
		if at == 0 || when < at {
			at = when
		}
	}
	if p.due.Wait != 0 {
		dueAt(p.due.Wait)
	}
	if p.due.NodeLoss != 0 && steady {
		dueAt(p.due.NodeLoss)
	}
	if p.due.Review || tick.Mark {
		dueAt(p.lastTick)
	}
	switch opens := p.firstInput.Add(openAfter); {
	case p.Outdated:
		tick.Open = true
		dueAt(p.lastTick + 1)
	case p.due.Open && p.firstInput != 0:
		tick.Open = now >= opens
		dueAt(opens)
	}
	return tick, at
}
