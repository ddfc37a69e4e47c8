package projector_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/snapshot"
)

// line is a cluster of one core, and a projector that follows it.
type line struct {
	decider *allocator.Allocator
	*projector.Projector
}

var oneCore = events.Resources{events.CPU: events.Unit}

// newLine submits so many requests at time 1,000, which each take a minute.
func newLine(length int) line {
	l := line{allocator.New(), projector.Offline(allocator.New())}
	l.send(1000, "n1", &events.Heartbeat{Resources: oneCore})
	for i := range length {
		l.submit(1000, fmt.Sprint("r", i), 0)
	}
	return l
}

func (l line) send(at events.Time, sender string, body events.Body) {
	in := events.Input{Seq: l.decider.Position().Seq + 1, Time: at, Kind: body.Kind(), Sender: sender}
	l.Apply(in, l.decider.Try(at, sender, body), allocator.Rules, snapshot.Position{}, 0)
}

func (l line) submit(at events.Time, id string, priority int) {
	l.send(at, "ann", &events.Request{ID: id, Resources: oneCore, Priority: priority, Estimate: events.Duration(time.Minute)})
}

func (l line) expect(t *testing.T, id events.RequestID, start events.Time) {
	t.Helper()
	if why, err := client.NewViews(l.As("ann")).Why(t.Context(), id); err != nil || why.ExpectedStart != start {
		t.Errorf("%s should be expected at %d: %+v, %v", id, start, why, err)
	}
}

func TestAForecastFollowsTheCluster(t *testing.T) {
	t.Parallel()
	l := newLine(3)
	l.expect(t, "ann/r2", 121_000)
	l.submit(2000, "urgent", 1)
	l.expect(t, "ann/r2", 181_000)
	// Nothing is decided here, but the work that runs is now overdue, and is expected to take 3 minutes.
	l.send(62_000, "n1", &events.Heartbeat{Resources: oneCore})
	l.expect(t, "ann/r2", 301_000)
}

func TestManyAskersShareALargeClustersForecast(t *testing.T) {
	t.Parallel()
	const length = 3000
	l := newLine(length)
	l.send(2000, "n1", &events.Heartbeat{Resources: oneCore})
	var askers sync.WaitGroup
	for i := 1; i < length; i += 10 {
		askers.Go(func() { l.expect(t, events.RequestID(fmt.Sprint("ann/r", i)), events.Time(1000+i*60_000)) })
	}
	askers.Wait()
	l.submit(2000, "newer", 1)
	l.expect(t, "ann/newer", 61_000)
}
