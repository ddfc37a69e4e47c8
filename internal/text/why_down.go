package text

import (
	"slices"
	"time"

	"github.com/allot/allot/events"
)

// awaitsDown reports whether the request would fit, but for nodes that are down.
func (e explanation) awaitsDown() bool { return e.Findings != nil && len(e.Down) > 0 }

// downNodes writes "g1, which has been down for 5m", or names the first few of several.
func (e explanation) downNodes(now events.Time) string {
	if e.DownCount > 1 {
		return "nodes that are down: " + someOf(Mapped(e.Down, func(n events.DownNode) string { return n.Node }), e.DownCount)
	}
	n := e.Down[0]
	if n.Since == 0 || now-n.Since < 1000 {
		return n.Node + ", which is down"
	}
	return n.Node + ", which has been down for " + span(n.Since, now)
}

// writeDown takes the place of the details about nodes and maxes, which count only the nodes that are up.
func (e explanation) writeDown(d *details) {
	d.field("down", firstFew(Mapped(e.Down, func(n events.DownNode) string {
		return n.Node + Pick(n.Since == 0, "", " since "+zonedTime(n.Since)) + Pick(n.Stopped, " (its agent stopped)", " (it fell silent, and was lost)")
	}), e.DownCount)...)
	d.notef("it stays queued until %s back%s", Pick(e.DownCount == 1, "that node is", "enough of those are"), Pick(e.MoreNodesHelp, ", or others join", ""))
}

// zonedTime names the zone, since the dashboard shows the server's text to readers in others.
func zonedTime(t events.Time) string { return timeIn(time.Local, time.DateTime+" MST", t) }

func knownTime(t events.Time) string { return Pick(t == 0, "", localTime(t)) }

// verdictIn words a verdict of a story. It tells a wait for nodes that are down by the story's vetoes.
func verdictIn(vetoes []*events.Vetoed, verdict events.Verdict) string {
	awaited := func(want bool) bool {
		return slices.ContainsFunc(vetoes, func(v *events.Vetoed) bool { return v.Verdict == verdict && explainVeto(v).awaitsDown() == want })
	}
	if !awaited(true) {
		return words(verdict)
	}
	return Pick(awaited(false), words(verdict)+", or ", "") + "node down"
}

func vetoesOf(decisions events.Decisions) (vetoes []*events.Vetoed) {
	for _, d := range decisions {
		if veto, ok := d.Fact.(*events.Vetoed); ok {
			vetoes = append(vetoes, veto)
		}
	}
	return vetoes
}
