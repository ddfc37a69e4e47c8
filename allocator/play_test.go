package allocator_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/allot/allot/events"
)

// scriptClock knows when a script's work completes.
type scriptClock struct {
	runs map[events.RequestID]events.Duration
	// endings are in order of time.
	endings  []scriptEnding
	lastTick events.Time
}

type scriptEnding struct {
	at events.Time
	*events.Allocated
}

func (c *scriptClock) setRun(t *testing.T, id events.RequestID, text string) {
	run, err := events.ParseDuration(text)
	must(t, err)
	if c.runs == nil {
		c.runs = map[events.RequestID]events.Duration{}
	}
	c.runs[id] = run
}

func (c *scriptClock) follow(decisions []events.Decision) {
	for _, d := range decisions {
		switch f := d.Fact.(type) {
		case *events.Allocated:
			if run, ends := c.runs[f.Request]; ends {
				c.endings = append(c.endings, scriptEnding{d.Time.Add(run), f})
				slices.SortStableFunc(c.endings, func(a, b scriptEnding) int { return cmp.Compare(a.at, b.at) })
			}
		case *events.Released:
			c.endings = slices.DeleteFunc(c.endings, func(e scriptEnding) bool { return e.Allocation == f.Allocation })
		}
	}
}

// play sends some inputs. During each delay, ticks come as they would from a server, and each allocation of a request
// with the key "runs" completes after that long. Work that is told to stop takes the whole grace. A line may be only a delay.
func (s *script) play(t *testing.T, lines string) (decisions []events.Decision) {
	for line := range strings.Lines(lines) {
		for _, input := range expand(strings.TrimSpace(line)) {
			if text, rest, _ := strings.Cut(input, " "); strings.HasPrefix(text, "+") {
				delay, err := events.ParseDuration(text[1:])
				must(t, err)
				decisions, input = append(decisions, s.passTime(t, s.now.Add(delay))...), rest
			}
			if input != "" {
				decisions = append(decisions, s.sendLine(t, input)...)
			}
		}
	}
	return decisions
}

func (s *script) passTime(t *testing.T, until events.Time) (decisions []events.Decision) {
	for {
		tick, line := s.nextTick(until), "tick"
		switch c := &s.clock; {
		case len(c.endings) > 0 && c.endings[0].at <= min(tick, until):
			s.now, line = max(s.now, c.endings[0].at), fmt.Sprintf("complete %s allocation: %s", c.endings[0].Node, c.endings[0].Allocation)
		case tick <= until:
			s.now, c.lastTick = tick, tick
		default:
			s.now = until
			return decisions
		}
		decisions = append(decisions, s.sendLine(t, line)...)
	}
}

// nextTick returns when a tick is due, or some time after a limit.
func (s *script) nextTick(limit events.Time) events.Time {
	due, at, nextSecond := s.Due(), limit+1, s.clock.lastTick.Add(events.Duration(time.Second))
	if due.Wait > s.clock.lastTick {
		at = due.Wait
	}
	if due.Review || due.Wait != 0 && due.Wait <= s.clock.lastTick {
		at = min(at, nextSecond)
	}
	return max(s.now, at)
}

// showTimeline gives the time of each start, stop, claim and turn of the requests with some prefixes, or of all if there are none.
// It always shows who is told to stop.
func showTimeline(decisions []events.Decision, prefixes []datadriven.CmdArg) string {
	var out strings.Builder
	for i := 0; i < len(decisions); i++ {
		d, more := decisions[i], 0
		for ; i+1 < len(decisions) && foldsInto(d, decisions[i+1]); i++ {
			more++
		}
		text, kind := showFact(d.Fact), d.Fact.Kind()
		isAbout := func(prefix datadriven.CmdArg) bool { return strings.HasPrefix(text, words(kind, prefix.Key)) }
		switch {
		case slices.Contains(routineKinds, kind):
		case len(prefixes) == 0 || slices.ContainsFunc(prefixes, isAbout) || kind == events.KindPreempting || kind == events.KindRejected:
			fmt.Fprintln(&out, words(sinceStart(d.Time), text, showTerms(d.Fact), when(more > 0, "and", more, "more")))
		}
	}
	return out.String()
}

var routineKinds = []events.Kind{events.KindAccepted, events.KindVetoed, events.KindVetoCleared, events.KindFinished, events.KindNodeJoined, events.KindPriced}

func sinceStart(at events.Time) events.Duration {
	return events.Duration(at) * events.Duration(time.Millisecond)
}

// foldsInto reports whether two decisions do the same to allocations of one request, at one time.
func foldsInto(x, y events.Decision) bool {
	switch a := x.Fact.(type) {
	case *events.Preempting:
		b, same := y.Fact.(*events.Preempting)
		return same && x.Time == y.Time && a.Request == b.Request && a.For == b.For
	case *events.Released:
		b, same := y.Fact.(*events.Released)
		return same && x.Time == y.Time && a.Request == b.Request && a.Reason == b.Reason
	}
	return x.Time == y.Time && grantsAlike(x.Fact, y.Fact)
}

func showTerms(fact events.Fact) string {
	f, starts := fact.(*events.Allocated)
	if !starts {
		return ""
	}
	return words(when(f.ExpectedRun != 0, "for", f.ExpectedRun), when(f.DueUntil != 0, "due until", sinceStart(f.DueUntil)),
		when(f.ProtectedUntil != 0, "protected until", sinceStart(f.ProtectedUntil)))
}
