package ledger_test

import (
	"math"
	"testing"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/ledger"
)

type curveKey struct{ partition, queue string }

// meanCPU works out each queue's mean use in each partition from the states themselves.
func (r *run) meanCPU(from, to events.Time) map[curveKey]float64 {
	means := map[curveKey]float64{}
	for i, state := range r.states {
		start, end := max(from, state.Position().Time), to
		if i+1 < len(r.states) {
			end = min(to, r.states[i+1].Position().Time)
		}
		if start >= end {
			continue
		}
		for _, q := range state.Queues() {
			if used := q.Used[events.CPU]; used > 0 && (q.Leaf || q.Queue == events.RootQueue) {
				means[curveKey{q.Partition, q.Queue}] += float64(used) / float64(events.Unit) * float64(end-start) / float64(to-from)
			}
		}
	}
	return means
}

func (r *run) checkCurves(t *testing.T, l *ledger.Ledger, keptFrom events.Time) (compared int) {
	t.Helper()
	first, last := r.states[0].Position().Time, r.state.Position()
	edges := []events.Time{first, (2*first + last.Time) / 3, (first + 2*last.Time) / 3, last.Time + 5000}
	at := events.Moment{N: last.N, Seq: last.Seq, Time: last.Time}
	curves := must(l.Curves(t.Context(), at, ledger.CurvesPart{Resource: events.CPU, Edges: edges, Leaves: math.MaxInt}))
	for i := range len(edges) - 1 {
		want := r.meanCPU(max(edges[i], keptFrom), edges[i+1])
		for _, p := range curves.Partitions {
			for _, curve := range append(p.Busiest, p.Total) {
				key := curveKey{p.Partition, curve.Queue}
				if math.Abs(curve.Means[i]-want[key]) > 1e-6 {
					t.Errorf("%v has a mean of %v in interval %d, want %v", key, curve.Means[i], i, want[key])
				}
				delete(want, key)
				compared++
			}
		}
		if len(want) > 0 {
			t.Errorf("interval %d lacks %v", i, want)
		}
	}
	return compared
}

func TestCurvesAgreeWithTheStatesAcrossATrim(t *testing.T) {
	compared := 0
	for seed := range uint64(20) {
		r := randomRun(seed)
		dir := t.TempDir()
		l, stop := r.caughtUp(t, dir)
		compared += r.checkCurves(t, l, 0)
		stop()

		opening := r.states[len(r.states)/2]
		r.opening.Store(opening)
		for _, dir := range []string{dir, t.TempDir()} { // trimmed, and begun from the checkpoint
			l, stop := r.caughtUp(t, dir)
			r.checkCurves(t, l, opening.Position().Time)
			stop()
		}
	}
	if compared < 100 {
		t.Errorf("only %d means were compared", compared)
	}
}
