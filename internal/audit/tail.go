package audit

import (
	"fmt"
	"slices"

	"github.com/allot/allot/events"
)

// missing handles a decision that should come next but is not recorded. due is nil under other rules, where its content is unknown.
func (a *auditor) missing(due *events.Decision) error {
	n := a.Head.N + 1
	if next := a.log.peek(); next != nil {
		if a.startsLate(next) {
			difference := a.differ(next, due, "the decisions start at %d, and the inputs call for those from %d: "+
				"the log was trimmed between the two exports, or the first decisions are missing from the file", next.n, n)
			difference.Advice = "Export both again, or put the archive's decisions before these."
			return difference
		}
		return a.differ(next, due, "input %d lacks decision %d: it is missing, changed or out of order, or an input was changed", a.in.Seq, n)
	}
	if e := a.log.suspectFor(n); e != nil {
		return a.differ(e, due, "decision %d is due, and the message that stands for it was changed or moved", n)
	}
	if !a.log.live {
		difference := a.differ(nil, due, "the decisions end at %d, and input %d calls for more", a.Head.N, a.in.Seq)
		difference.Advice = "The file was cut, or exported before the server had decided that input. Export the inputs first, and then the decisions."
		if a.Head == a.Opening.Head {
			difference.Advice += " If the log was trimmed in between, export both again."
		}
		return difference
	}
	a.Undecided = 1
	return nil
}

// startsLate reports whether a file's first decision is later than expected, and the expected one is not merely out of order.
func (a *auditor) startsLate(next *entry) bool {
	n := a.Head.N + 1
	return !a.log.live && a.Head == a.Opening.Head && next.n > n && !slices.ContainsFunc(a.log.ahead, func(e *entry) bool { return e.n <= n })
}

// finish checks the decisions that are left once the inputs have ended.
func (a *auditor) finish() error {
	previous := a.Head.Chain
	for e := a.log.rest(a.Head); e != nil; e = a.log.rest(a.Head) {
		if a.log.live || e.cause <= a.in.Seq || e.chain == previous {
			return a.unexpected(e)
		}
		if err := a.checkUnverified(e); err != nil {
			return err
		}
		previous = e.chain
	}
	if err := a.log.source.err; err != nil {
		return err
	}
	a.Uncovered = a.Opening.Input + a.Decided + a.Followed - min(a.covered, a.Opening.Input+a.Decided+a.Followed)
	a.Foreign, a.Lookalikes, a.FirstLookalike = a.log.foreign, a.log.lookalikes, a.log.firstLookalike
	return a.checkEnd()
}

// checkUnverified checks the invariants of a decision whose input came after the inputs were exported.
func (a *auditor) checkUnverified(e *entry) error {
	a.in.Message = events.Message{Seq: a.in.Seq} // so that a Difference does not show an unrelated input
	if a.Unverified == 0 && a.startsLate(e) {
		return &Difference{Problem: fmt.Sprintf("the decisions start at %d, after the inputs end: the log was trimmed between the two exports, or the files are of different spans", e.n)}
	}
	d, _, _, err := e.stored(a.in.cluster())
	if err != nil {
		return a.differ(e, nil, "decision %d cannot be read: %v", e.n, err)
	}
	a.Unverified++
	return a.check(e, &d)
}

func (a *auditor) checkEnd() error {
	switch {
	case a.Unverified > 0 && a.Head == a.Opening.Head:
		return &Difference{Problem: "the inputs end before the cause of the first decision, so nothing can be verified"}
	case a.expect == nil || a.expect.N <= a.Head.N:
		return nil
	case a.expect.N <= a.Head.N+a.Unverified:
		return &Difference{Problem: fmt.Sprintf("the inputs were cut: they bear out decisions up to %d, and %d was expected", a.Head.N, a.expect.N)}
	}
	return &Difference{Problem: fmt.Sprintf("the log was cut: it ends at decision %d, and %d was expected", a.Head.N+a.Unverified, a.expect.N)}
}
