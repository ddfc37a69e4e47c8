package audit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allot/allot/events"
)

const exportAdvice = "'allot export --out DIR' writes both logs up to the same step, for 'allot audit DIR'."

// missing handles a decision that should come next but is not recorded. due is nil under other rules, where its content is unknown.
func (a *auditor) missing(due *events.Decision) error {
	n := a.Head.N + 1
	if next := a.log.peek(); next != nil {
		if a.startsLate(next) {
			difference := a.differ(next, due, "the decisions start at %d, and the inputs call for those from %d: "+
				"the log was trimmed between the two exports, or the first decisions are missing from the file", next.n, n)
			difference.Advice = exportAdvice
			return difference
		}
		return a.differ(next, due, "input %d lacks decision %d: it is missing, changed or out of order, or an input was changed", a.in.Seq, n)
	}
	if e := a.log.suspectFor(n); e != nil {
		return a.differ(e, due, "decision %d is due, and the message that stands for it was changed or moved", n)
	}
	if !a.log.live {
		difference := a.differ(nil, due, "the decisions end at %d, and input %d calls for more", a.Head.N, a.in.Seq)
		difference.Advice = "The decisions were cut, or exported before the server had decided that input. " + exportAdvice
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

// finish checks that no decision is left once the inputs have ended, and that the logs reach far enough.
func (a *auditor) finish() error {
	if e := a.log.rest(a.Head); e != nil {
		return a.leftOver(e)
	}
	if err := a.log.source.err; err != nil {
		return err
	}
	last := a.Opening.Input + a.Inputs()
	a.Uncovered = last - min(a.covered, last)
	a.Foreign, a.Lookalikes, a.FirstLookalike = a.log.foreign, a.log.lookalikes, a.log.firstLookalike
	switch {
	case a.expect != nil && a.expect.N > a.Head.N:
		return &Difference{Problem: fmt.Sprintf("the log was cut: it ends at decision %d, and %d was expected", a.Head.N, a.expect.N)}
	case a.log.live:
	case a.Head.N == 0:
		return errors.New("there is nothing to verify: the files hold no decision. An export that fails can leave them empty")
	case last == a.Opening.Input && last != a.through:
		return errors.New("there is nothing to verify: the files hold only a checkpoint, so they may have been cut; export both logs with 'allot export --out DIR'")
	}
	return nil
}

// leftOver explains a decision that follows the last input's.
func (a *auditor) leftOver(e *entry) *Difference {
	if a.log.live || e.cause <= a.in.Seq {
		return a.unexpected(e)
	}
	d := &Difference{
		Problem: fmt.Sprintf("the inputs end at %d, and decision %d is of input %d, so it and any after it cannot be verified", a.in.Seq, e.n, e.cause),
		Advice:  "The inputs were cut, or exported before the decisions while the cluster went on. " + exportAdvice,
	}
	if a.startsLate(e) {
		d.Problem = fmt.Sprintf("the decisions start at %d, after the inputs end: the log was trimmed between the two exports, or the files are of different spans", e.n)
		d.Advice = exportAdvice
	}
	d.Place, d.Recorded = e.describe()
	return d
}
