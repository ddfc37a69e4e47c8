package text

import (
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// Scale says how many more nodes would be used, and what would still wait.
func Scale(s *events.ScaleReply) string {
	var p Page
	shape := Resources(s.Shape.Resources) + onPartition(s.Shape.Partition)
	switch {
	case s.Nodes > 0:
		p.Linef("%s of %s would start %s", Count(s.Nodes, "more node"), shape, Count(s.Start, "allocation"))
	case len(s.StillWait) == 0:
		p.Linef("no more nodes would be used: nothing waits")
	default:
		p.Linef("no more nodes of %s would be used%s", shape, Pick(s.More, ", within the number that was tried", ""))
	}
	if len(s.StillWait) > 0 {
		p.Linef("still waiting, by verdict: %s", strings.Join(Mapped(slices.Sorted(maps.Keys(s.StillWait)), func(verdict events.Verdict) string {
			return Number(s.StillWait[verdict]) + " " + string(verdict)
		}), ", "))
	}
	p.field("note", scaleNotes(s)...)
	return p.String()
}

func scaleNotes(s *events.ScaleReply) (notes []string) {
	if s.More {
		notes = append(notes, "further nodes would start more, but the trial stopped at --max, or ran short of time")
	}
	if s.Empty > 0 {
		notes = append(notes, Number(s.Empty)+" of the nodes would run nothing, and only lift a limit or hold a reservation")
	}
	if s.Later > 0 {
		notes = append(notes, Count(s.Later, "allocation")+" could use such nodes after a soft wait or the grant rate; ask again then")
	}
	for _, name := range []string{events.CPU, events.Memory} {
		if s.Nodes == 0 && len(s.StillWait) > 0 && s.Shape.Resources[name] == 0 {
			notes = append(notes, "these nodes have no "+name+"; if the work needs some, give --"+name)
		}
	}
	return notes
}
