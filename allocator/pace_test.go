package allocator_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// pacedRun sends bodies as they are, since large payloads would be slow to encode and compare.
type pacedRun struct {
	*script
	granted  map[string]int // by user
	rejected int
}

func newPacedRun(t *testing.T, large bool, config string) *pacedRun {
	p := &pacedRun{script: newScript(large), granted: map[string]int{}}
	p.now = 1_700_000_000_000
	p.configure(t, "node_timeout: 0s\n"+config)
	return p
}

func (p *pacedRun) step(t *testing.T, sender string, body events.Body) []events.Decision {
	t.Helper()
	bare := func(decisions []events.Decision) []events.Decision {
		for i := range decisions {
			decisions[i] = decisions[i].WithoutPayload()
		}
		return unworded(decisions)
	}
	in := events.Input{Seq: p.Position().Seq + 1, Time: p.now, Kind: body.Kind(), Sender: sender, Body: body}
	decisions := p.Step(in)
	must(t, check(p.checker, decisions))
	if p.model != nil {
		must(t, sameStep(in, bare(slices.Clone(decisions)), bare(p.model.Step(in))))
	}
	if isRejection(decisions) {
		p.rejected++
	}
	for _, d := range decisions {
		if grant, ok := d.Fact.(*events.Allocated); ok {
			p.granted[grant.Request.User()]++
		}
	}
	return decisions
}

func cpus(count int) events.Resources {
	return events.Resources{events.CPU: events.Quantity(count) * events.Unit}
}

func (p *pacedRun) tickUntilNothingWaits(t *testing.T) (ticks int) {
	for ; len(waitingIn(p.Allocator)) > 0; ticks++ {
		if p.now = p.Due().Wait; p.now == 0 {
			t.Fatalf("%v waits, and no tick is due", waitingIn(p.Allocator))
		}
		p.step(t, "", &events.Tick{})
	}
	return ticks
}

func TestChurnIsPacedAndHoldsUpNobodyElse(t *testing.T) {
	t.Parallel()
	p := newPacedRun(t, true, "")
	p.step(t, "n1", &events.Heartbeat{Resources: cpus(2 * events.MaxCount)})
	if p.step(t, "ann", &events.Request{ID: "a", Resources: cpus(1), Count: events.MaxCount}); p.granted["ann"] != events.MaxCount {
		t.Fatalf("the largest request was granted %d allocations at once", p.granted["ann"])
	}
	for round := range 10 {
		p.now += 10
		p.step(t, "ann", &events.Update{Request: "ann/a", Count: new(1)})
		p.step(t, "ann", &events.Update{Request: "ann/a", Count: new(events.MaxCount)})
		p.step(t, "ann", &events.Request{ID: fmt.Sprint("b", round), Resources: cpus(1), Count: events.MaxCount})
		p.step(t, "ann", &events.Cancel{Request: events.NewRequestID("ann", fmt.Sprint("b", round))})
	}
	if more := p.granted["ann"] - events.MaxCount; more > 0 || p.rejected > 0 {
		t.Errorf("churn within one second was granted %d more allocations, and %d inputs were rejected", more, p.rejected)
	}
	restored, err := stored(p.Allocator)
	must(t, err)
	p.Allocator = restored
	why, _ := p.Why("ann/a")
	if why.Verdict != events.VerdictDelayed || len(why.Limits) != 1 || why.Limits[0].Code != events.LimitGrantRate {
		t.Errorf("it waits as %s", showVerdict(why.Explanation))
	}
	p.step(t, "ann", &events.Request{ID: "small", Resources: cpus(1), Count: 1000, MaxWait: new(events.Duration(0))})
	p.step(t, "bob", &events.Request{ID: "large", Resources: cpus(1), Count: 2000})
	if small := p.granted["ann"] - events.MaxCount; small != 1000 || p.granted["bob"] != 2000 {
		t.Errorf("ann's small request got %d allocations, and bob's large one %d", small, p.granted["bob"])
	}
	p.step(t, "ann", &events.Update{Request: "ann/a", Count: new(10_000)})
	// She owes for 201,000, may owe for 100,000, and has 9,999 to come, at 5,000 a second.
	if ticks := p.tickUntilNothingWaits(t); ticks != 22 {
		t.Errorf("the rest took %d ticks", ticks)
	}
}

func TestReleasesPastTheGrantRateWait(t *testing.T) {
	t.Parallel()
	p := newPacedRun(t, true, "")
	p.step(t, "n1", &events.Heartbeat{Resources: cpus(2 * events.MaxCount)})
	for _, id := range []string{"a", "b"} {
		p.now += 20_000
		p.step(t, "ann", &events.Request{ID: id, Resources: cpus(1), Count: 80_000})
	}
	if p.step(t, "ann", &events.Cancel{Request: "ann/a"}); p.rejected > 0 {
		t.Fatal("the first cancellation was rejected")
	}
	for _, body := range []events.Body{&events.Cancel{Request: "ann/b"}, &events.Update{Request: "ann/b", Count: new(1)}} {
		if got := showSteps(true, p.step(t, "ann", body)); !strings.HasPrefix(got, "rejected too_fast") || !strings.HasSuffix(got, "again in 5 s\n") {
			t.Fatalf("got %.300s", got)
		}
	}
	p.now += 5000
	if step := p.step(t, "ann", &events.Cancel{Request: "ann/b"}); len(step) != 80_001 {
		t.Errorf("five seconds later it has %d decisions", len(step))
	}
}

func TestPacingEndsNoReservation(t *testing.T) {
	t.Parallel()
	p := newPacedRun(t, true, "reserve_after: 0s")
	p.step(t, "gpus", &events.Heartbeat{Resources: events.Resources{"fpga": 2000 * events.Unit}})
	p.step(t, "cpus", &events.Heartbeat{Resources: cpus(10_000)})
	fpga := events.Resources{"fpga": events.Unit}
	p.step(t, "bob", &events.Request{ID: "old", Resources: fpga})
	p.step(t, "ann", &events.Request{ID: "gang", Resources: fpga, Count: 2000, Gang: true})
	p.step(t, "bob", &events.Request{ID: "long", Resources: fpga})
	p.step(t, "ann", &events.Request{ID: "sweep", Resources: cpus(1)})
	p.step(t, "ann", &events.Update{Request: "ann/sweep", Count: new(events.MaxCount)})
	sweep, _ := p.Why("ann/sweep")
	if gang, _ := p.Why("ann/gang"); sweep.Verdict != events.VerdictDelayed || gang.Reservation == nil || p.granted["bob"] != 1 {
		t.Errorf("the sweep waits as %s, the gang has the reservation %v, and bob has %d allocations", sweep.Verdict, gang.Reservation, p.granted["bob"])
	}
}

// Large payloads run up a debt in few allocations, which the naive allocator can keep up with.
func TestPacingAgreesWithTheNaiveAllocator(t *testing.T) {
	t.Parallel()
	payload, paced := strings.Repeat("x", 250_000), 0
	for seed := range uint64(30) {
		dice := rand.New(rand.NewPCG(*firstSeed+seed, 0))
		p := newPacedRun(t, false, fmt.Sprintf("reserve_after: 1s\npreemption: {enabled: true, after: 1s, grace: 1s}\n"+
			"queues: [{name: a, ordering: %s}, {name: b, max: 70%%}]", []string{"fifo", "fair", "strict"}[seed%3]))
		for node := range 3 {
			p.step(t, nodeName(node), &events.Heartbeat{Resources: cpus(12)})
		}
		for range 120 {
			for _, d := range p.randomStep(t, dice, payload) {
				if veto, ok := d.Fact.(*events.Vetoed); ok && strings.Contains(showVerdict(veto.Explanation), string(events.LimitGrantRate)) {
					paced++
				}
			}
		}
	}
	if paced < 100 {
		t.Errorf("only %d vetoes name the grant rate", paced)
	}
}

func (p *pacedRun) randomStep(t *testing.T, dice *rand.Rand, payload string) []events.Decision {
	p.now += []events.Time{0, 0, 0, 1, 30, 400}[dice.IntN(6)]
	user, live := []string{"ann", "ann", "bob"}[dice.IntN(3)], []events.RequestID{"ann/none"}
	for _, r := range p.Requests(0) {
		live = append(live, r.Request)
	}
	switch target := live[len(live)-1-dice.IntN(min(len(live), 4))]; dice.IntN(10) {
	case 0, 1:
		r := &events.Request{
			ID: fmt.Sprint("r", p.Position().Seq), Queue: []string{"a", "b"}[dice.IntN(2)], Resources: cpus(1 + dice.IntN(2)),
			Count: 1 + dice.IntN(8), Gang: dice.IntN(5) == 0, Payload: payload[:len(payload)*min(1, dice.IntN(5))],
		}
		return p.step(t, user, r)
	case 2, 3, 4, 5:
		return p.step(t, target.User(), &events.Update{Request: target, Count: new([]int{1, 250}[dice.IntN(2)])})
	case 6:
		return p.step(t, live[min(1, len(live)-1)].User(), &events.Cancel{Request: live[min(1, len(live)-1)]})
	case 7:
		restored, err := allocator.Restore(p.Image())
		must(t, err)
		p.Allocator = restored
	}
	return p.step(t, "", &events.Tick{})
}
