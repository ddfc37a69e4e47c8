package clienttest

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/allot/allot/events"
	"github.com/allot/allot/test/brokertest"
)

func numbers(decisions []events.Decision) (ns []uint64) {
	for _, d := range decisions {
		ns = append(ns, d.N)
	}
	return ns
}

func TestFollowNeitherLosesNorRepeats(t *testing.T) {
	t.Parallel()
	const rounds = 3
	c := start(t, nil)
	c.join(100, "n1")
	joe, watcher := c.connect("joe"), c.connect("watcher")
	ctx, stop := context.WithCancel(c.ctx)
	defer stop()
	followed := make(chan events.Decision, 100)
	go func() {
		defer close(followed)
		for d, err := range watcher.Follow(ctx, "allocation.joe", 0) {
			if err == nil {
				followed <- d
			}
		}
	}()

	var want, got []events.Decision
	for round := range rounds {
		foreign := events.Decision{N: 1 << 40, Fact: &events.Allocated{Grant: events.Grant{Request: "joe/x", Node: "n1"}}}
		conn := brokertest.Connect(t, c.ClientURL())
		check(t, conn.Publish("allot.out.allocation.joe.n1", foreign.Encode()))
		check(t, conn.Flush())
		conn.Close()

		c.submit(joe.As("ann"), events.Request{ID: fmt.Sprint("other", round), Resources: cpu(1)})
		answer := c.submit(joe, events.Request{ID: fmt.Sprint("job", round), Resources: cpu(1), Count: 5})
		want = append(want, answer.Decisions[1:]...)
		if round < rounds-1 {
			c.stop()
			c.resume()
		}
	}
	for range want {
		got = append(got, receive(c, followed))
	}
	stop()
	for d := range followed {
		got = append(got, d)
	}
	if !slices.Equal(numbers(got), numbers(want)) {
		t.Errorf("followed %v, want %v", numbers(got), numbers(want))
	}
	for _, err := range watcher.Follow(c.ctx, "", 1<<40) {
		wantCode(t, err, events.CodeConflict)
	}
}

func TestTopicsReadTheSameFromMemoryAndFromTheLog(t *testing.T) {
	t.Parallel()
	c := start(t, &events.Config{})
	c.join(2, "n1.example", "n2")
	joe := c.connect("joe")
	c.submit(joe.As("ann"), events.Request{ID: "db", Resources: cpu(1), Count: 2})
	c.submit(joe, events.Request{ID: "web", Resources: cpu(1), Count: 3})

	compare := func() {
		all := collect(t, joe.Decisions(c.ctx, events.DecisionsQuery{}))
		for topic, covered := range map[string][]string{
			"cluster":                 {"cluster"},
			"node":                    {"node.n1~example", "node.n2"},
			"veto.>":                  {"veto.joe"},
			"allocation.ann":          {"allocation.ann.n1~example", "allocation.ann.n2"},
			"allocation.*.n1~example": {"allocation.ann.n1~example", "allocation.joe.n1~example"},
			"*.joe":                   {"request.joe", "veto.joe", "allocation.joe.n1~example", "allocation.joe.n2"},
		} {
			want := slices.DeleteFunc(slices.Clone(all), func(d events.Decision) bool { return !slices.Contains(covered, d.Fact.Topic()) })
			for _, limit := range []int{1, 0} {
				got := collect(t, joe.Decisions(c.ctx, events.DecisionsQuery{Topic: topic, Limit: limit}))
				got = slices.DeleteFunc(got, func(d events.Decision) bool { return d.N > all[len(all)-1].N })
				if len(want) == 0 || !slices.Equal(numbers(got), numbers(want)) {
					t.Errorf("%s in pages of %d: got %v, want %v", topic, limit, numbers(got), numbers(want))
				}
			}
		}
	}
	compare()
	c.stop()
	c.resume()
	compare()
}
