package text

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/allot/allot/events"
)

// dependency writes "joe/a completes", to follow "after" or "until".
func dependency(d events.Dependency) string {
	switch d.On {
	case events.OnFailure:
		return d.Request + " fails"
	case events.OnAny:
		return d.Request + " ends"
	}
	return d.Request + " completes"
}

// skipCause is empty unless the request was skipped.
func skipCause(because events.RequestID) string {
	return Pick(because == "", "", "it needed "+string(because)+" to end another way")
}

// blockCause says what a blocked request waits for. It names a dependency only if there is just one.
func (e explanation) blockCause(now events.Time) string {
	by := cmp.Or(e.BlockedBy, &events.BlockedBy{})
	var requests, start string
	switch {
	case by.AfterCount > 1:
		requests = "until " + Count(by.AfterCount, "other request") + " have ended"
	case len(by.After) == 1:
		requests = "until " + dependency(by.After[0])
	}
	if by.NotBefore != 0 {
		start = "until its start time, which comes " + When(now, by.NotBefore)
	}
	return "it is blocked" + then(" ", clauses(", and ", requests, start))
}

// writeBlock details what a blocked request waits for.
func (e explanation) writeBlock(d *details, now events.Time) {
	if by := e.BlockedBy; by != nil && by.AfterCount > 1 {
		d.field("after", firstFew(Mapped(by.After, dependency), by.AfterCount)...)
	}
	endWaits := e.Chain != nil && e.Chain.End.State == events.PhaseWaiting
	if e.Chain != nil && (e.Chain.ThroughCount > 0 || !endWaits) { // or it would only repeat the first line
		d.field("chain", chain(e.Chain))
	}
	e.writeForecast(d, now)
	if e.awaitsDown() || e.hasLimit(events.LimitNoAccess) {
		d.notef("even unblocked, it %s", e.neverFits(now))
	} else if e.WouldNeverFit {
		d.notef("even unblocked, it could never fit the nodes and queues as they are")
	}
}

// endOfChain explains the request at the end of the chain, if there is one and it waits.
func (e explanation) endOfChain(now events.Time) *Explained {
	if e.Chain == nil || e.Chain.End.State != events.PhaseWaiting {
		return nil
	}
	return Explain(*e.Chain.End, now)
}

// chain writes "it waits for joe/b, which waits for joe/a, which is running".
func chain(c *events.Chain) string {
	links := Mapped(c.Through, func(id events.RequestID) string { return string(id) + ", which waits " })
	left := c.ThroughCount - len(links)
	return fmt.Sprintf("it waits %s%sfor %s, which %s", then("for ", strings.Join(links, "for ")),
		Pick(left > 0, "through "+Number(left)+" more ", ""), c.End.Request, chainEnd(c.End))
}

func chainEnd(end *events.Why) string {
	switch {
	case end.State == events.PhaseWaiting && end.Running > 0:
		return "has " + Number(end.Running) + " running and " + Number(end.Pending) + " waiting"
	case end.State == events.PhaseWaiting:
		return "has not started"
	case len(end.Stopping) > 0:
		return explanation{*end}.activity()
	}
	return "is " + words(end.State) + inBrackets(Tally(end.Tally))
}
