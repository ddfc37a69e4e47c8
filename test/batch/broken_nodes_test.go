package batch

import (
	"fmt"
	"testing"

	"github.com/allot/allot/events"
)

// lab is four like nodes, and how long a sweep's tasks take on them.
type lab struct {
	placement string
	gpusEach  int
	run       events.Time
}

func forEachLab(t *testing.T, test func(t *testing.T, l lab)) {
	t.Parallel()
	for _, placement := range []string{"spread", "pack", "defrag"} {
		for _, gpusEach := range []int{1, 4, 8} {
			for _, run := range []events.Time{second, 20 * second, hour, 6 * hour} {
				t.Run(fmt.Sprintf("%s,%d GPUs,%v", placement, gpusEach, span(run)), func(t *testing.T) { test(t, lab{placement, gpusEach, run}) })
			}
		}
	}
}

func (l lab) open(t *testing.T) *world {
	w := newWorld(t, "placement: "+l.placement)
	w.addNodes(4, l.gpusEach)
	return w
}

func sweep(user string, count int, run events.Time) *job {
	return &job{user: user, run: run, Request: events.Request{ID: "sweep", Resources: gpus(1), Count: count}}
}

func TestOneBrokenNodeSpoilsLittleOfASweep(t *testing.T) {
	forEachLab(t, func(t *testing.T, l lab) {
		for bad := range 4 {
			for retries := range 2 {
				w, j := l.open(t), sweep("ann", 100, l.run)
				w.nodes[bad].fault, j.Retries = exitsAtOnce, retries
				w.submit(j)
				w.finish()
				if j.failures > 16 || retries > 0 && j.finished.Tally.Done != 100 || w.seen["set aside"] > 0 {
					t.Errorf("with n%d broken and %d retries: %d failures, the tally %+v, and %d nodes set aside", bad, retries, j.failures, *j.finished.Tally, w.seen["set aside"])
				}
			}
		}
	})
}

func TestATypoSetsNoNodeAsideAndEndsPromptly(t *testing.T) {
	forEachLab(t, func(t *testing.T, l lab) {
		for _, typo := range []fault{exitsAtOnce, cannotStart} {
			w, j := l.open(t), sweep("ann", 100, l.run)
			j.faultOf, j.Retries = always(typo), 1
			w.submit(j)
			w.runFor(minute)
			if j.finished == nil || j.finished.Tally.Failed != 100 || w.seen["set aside"] > 0 {
				w.fail("a minute after the typo, it has finished as %+v, and %d nodes were set aside", j.finished, w.seen["set aside"])
			}
		}
	})
}

// An index waits for a node on which it has not failed, so here the typo may last as long as the other user's work.
func TestATypoBesideSoundWorkSetsNoNodeAside(t *testing.T) {
	forEachLab(t, func(t *testing.T, l lab) {
		w, j := l.open(t), sweep("ann", 20, l.run)
		j.faultOf = always(cannotStart)
		w.submit(sweep("bob", 2*l.gpusEach, l.run))
		w.submit(j)
		w.runFor(l.run + minute)
		if j.finished == nil || w.seen["set aside"] > 0 {
			w.fail("the typo has finished as %+v, and %d nodes were set aside", j.finished, w.seen["set aside"])
		}
	})
}

func TestANodeThatCannotStartWorkCostsASweepNothing(t *testing.T) {
	forEachLab(t, func(t *testing.T, l lab) {
		for bad := range 4 {
			w, j := l.open(t), sweep("ann", 100, l.run)
			w.nodes[bad].fault = cannotStart
			w.submit(j)
			w.finish()
			if j.finished.Tally.Done != 100 || w.seen["set aside"] == 0 {
				t.Errorf("with n%d broken: the tally %+v, and %d nodes set aside", bad, *j.finished.Tally, w.seen["set aside"])
			}
		}
	})
}

func TestANodeThatIsSetAsideIsTriedAgain(t *testing.T) {
	t.Parallel()
	w := lab{"spread", 2, hour}.open(t)
	bad := w.nodes[2]
	bad.fault = cannotStart
	w.submit(sweep("ann", 100, hour))
	w.runFor(minute)
	view, _, _ := w.cluster.Node(bad.name)
	if aside := view.SetAside; aside == nil || aside.Request != "ann/sweep" || aside.Reason != "no such file" {
		w.fail("%s is set aside as %+v", bad.name, aside)
	}

	bad.fault = sound
	w.submit(sweep("bob", 1, hour))
	w.runFor(view.SetAside.Until - w.now - 1)
	if len(bad.tasks) > 0 {
		w.fail("%s has work while it is set aside", bad.name)
	}
	w.restart()
	w.runFor(5 * minute)
	if view, _, _ = w.cluster.Node(bad.name); view.SetAside != nil || len(bad.tasks) != 2 {
		w.fail("the mended node runs %d tasks, and is set aside as %+v", len(bad.tasks), view.SetAside)
	}
}
