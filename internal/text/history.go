package text

import (
	"fmt"
	"time"

	"github.com/allot/allot/events"
)

// maxOfAKindInStory is how many decisions of one kind a story shows, unless all are asked for.
const maxOfAKindInStory = 20

// History formats a request's story, with times in the given zone.
func History(h *events.HistoryReply, all bool, zone *time.Location) string {
	var p Page
	p.Linef("%s %s", h.Request, storyState(h))
	var command details
	command.writeCommand(h.Command)
	p.writeRows(command.rows)
	p.writeSurroundings(h.Command, h.Request)
	if h.Submitted != nil {
		p.field("accepted", timeIn(zone, time.DateTime, *h.Submitted)+", in "+h.Queue)
	}
	if h.Started != nil {
		p.field("started", timeIn(zone, time.DateTime, *h.Started)+", after "+span(*h.Submitted, *h.Started))
	}
	if cut := h.Decisions.FirstCutShort(); cut != nil {
		p.field("cut short", CutShort(cut))
	}
	if h.Tally != nil {
		p.field("array", Tally(h.Tally))
	}
	if len(h.Labels) > 0 {
		p.field("labels", labels(h.Labels))
	}
	p.field("waited", Mapped(h.Waits, func(w events.Wait) string {
		return fmt.Sprintf("%s: %s", exactSpan(w.Millis), verdictIn(vetoesOf(h.Decisions), w.Verdict))
	})...)
	if h.Trimmed != nil {
		p.field("trimmed", fmt.Sprintf("the start of its story %s trimmed from the log; waits and decisions are those since %s",
			Pick(h.State == events.PhaseRejected, "may have been", "was"), timeIn(zone, time.DateTime, h.Trimmed.Time)))
	}
	if h.Earlier != 0 {
		p.field("earlier", fmt.Sprintf("another request had this id; see it with --accepted %d", h.Earlier))
	}
	p.WriteString("\n")
	seen, leftOut := map[events.Kind]int{}, 0
	for _, d := range h.Decisions {
		seen[d.Fact.Kind()]++
		if all || seen[d.Fact.Kind()] <= maxOfAKindInStory {
			p.WriteString(timeIn(zone, time.DateTime, d.Time) + "  " + Fact(d))
		} else {
			leftOut++
		}
	}
	if leftOut > 0 {
		p.Linef("and %s past the first %d of each kind; --all shows them", Count(leftOut, "decision"), maxOfAKindInStory)
	}
	return p.String()
}

func storyState(h *events.HistoryReply) string {
	switch h.State {
	case events.PhaseRejected:
		return Pick(h.Trimmed == nil, "was never accepted", "was not accepted in what the log keeps")
	case events.PhaseFinished:
		if h.Finished == nil {
			return "finished before what the log keeps"
		}
		return "finished after " + span(*h.Submitted, *h.Finished) + ": " + words(h.Outcome) + then(", as ", skipCause(h.Because))
	case events.PhaseWaiting:
		vetoes := vetoesOf(h.Decisions)
		return "is waiting: " + verdictIn(vetoes[max(0, len(vetoes)-1):], h.Verdict)
	}
	return "is " + words(h.State)
}

func exactSpan(millis int64) string {
	return events.Duration(time.Duration(millis) * time.Millisecond).String()
}
