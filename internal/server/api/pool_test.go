package api

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/allot/allot/events"
)

// ask queues a query, and sends its ticket to turns when its turn comes.
func ask(t *testing.T, l *pool, name string, size int, turns chan<- *ticket) *ticket {
	t.Helper()
	p, err := l.admit(t.Context(), name, size)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	go func() {
		if p.awaitTurn(p.ctx) == nil {
			turns <- p
		}
	}()
	synctest.Wait()
	return p
}

func TestAFloodLeavesOthersAPlaceAndAWorker(t *testing.T) {
	for _, name := range []string{"trial", "past", "large", "demand", "history", "usage", "why"} {
		synctest.Test(t, func(t *testing.T) {
			l := new(Service).pool(events.QueryName(name))
			turns := make(chan *ticket, l.admitted+1)
			var last *ticket
			for range l.admitted {
				last = ask(t, l, "flood", 1, turns)
			}
			if _, err := l.admit(t.Context(), "flood", 1); err == nil {
				t.Errorf("%s: a full pool takes more of the flood", name)
			}
			if other := ask(t, l, "joe", 100_000, turns); !other.busy || context.Cause(last.ctx) == nil {
				t.Errorf("%s: another asker waits, or has taken nobody's place", name)
			}
		})
	}
}

func TestAskersTakeTurnsAndSmallQueriesGoBetween(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, turns := newPool("trial", capacity{admitted: 8, working: 1, workingPerAsker: 1}), make(chan *ticket, 8)
		for _, size := range []int{1, 3, 2} {
			ask(t, l, "ann", size, turns)
		}
		ask(t, l, "bob", 9, turns)
		ask(t, l, "bob", 9, turns)
		ask(t, l, "joe", 5, turns)
		var got []string
		for range 6 {
			p := <-turns
			got = append(got, fmt.Sprint(p.asker.name, p.size))
			p.leave()
		}
		if want := []string{"ann1", "ann2", "bob9", "ann3", "joe5", "bob9"}; !slices.Equal(got, want) || len(l.askers) > 0 {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
