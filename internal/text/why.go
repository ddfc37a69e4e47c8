package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// Explained is an explanation in words, for a terminal or a web page to lay out.
type Explained struct {
	// Summary gives the cause in one line.
	Summary string `json:"summary"`
	Rows    []Row  `json:"rows"`
	// Next explains the request at the end of a blocked request's chain, if that waits too.
	Next *Explained `json:"next,omitempty"`
}

// Explain explains a request as of now: one line for the cause, and then only the relevant details.
func Explain(why events.Why, now events.Time) *Explained {
	e, d := explanation{why}, details{}
	d.writeCommand(why.Command)
	var summary string
	switch why.State {
	case events.PhaseFinished:
		summary = "is not waiting: it has finished (" + words(why.Outcome) + ")" + then(", as ", skipCause(why.Because)) + then("; ", Failure(why.Ending))
		e.writeTally(&d)
	case events.PhaseRunning:
		summary = fmt.Sprintf("%s: it has %s running, in %s", e.activity(), Count(why.Running, "allocation"), why.Queue)
		e.writeTally(&d)
		e.writeStopping(&d, now)
	default:
		summary = fmt.Sprintf("has waited %s: %s%s", span(why.WaitingSince, now), e.cause(now), e.blame())
		e.writeDetails(&d, now)
	}
	explained := &Explained{Summary: Safe(string(why.Request) + " " + summary), Next: e.endOfChain(now)}
	if why.OlderRules != 0 {
		d.notef("this explains by today's rules; rules version %d decided at that moment", why.OlderRules)
	}
	explained.Rows = d.rows
	return explained
}

// Why is [Explain] for a terminal.
func Why(why events.Why, now events.Time) string {
	var p Page
	p.writeExplained(Explain(why, now))
	return p.String()
}

func (p *Page) writeExplained(e *Explained) {
	p.Linef("%s", e.Summary)
	p.writeRows(e.Rows)
	p.writeNext(e.Next)
}

func (p *Page) writeNext(next *Explained) {
	if next != nil {
		p.WriteString("\n")
		p.writeExplained(next)
	}
}

// writeWait writes the details of a request that waits, under a first line of the caller's.
func (p *Page) writeWait(e explanation, now events.Time) {
	var d details
	e.writeDetails(&d, now)
	p.writeRows(d.rows)
	p.writeNext(e.endOfChain(now))
}

func (e explanation) writeDetails(d *details, now events.Time) {
	d.field("asks", e.asks())
	d.field("where", constraintRules(e.Constraints)...)
	if e.Running > 0 {
		d.field("running", Count(e.Running, "allocation")+" already")
	}
	e.writeTally(d)
	e.writeStopping(d, now)
	if e.Verdict == events.VerdictBlocked {
		e.writeBlock(d, now)
		return
	}
	if e.Findings == nil {
		return
	}
	if e.awaitsDown() {
		e.writeDown(d)
		return
	}
	if e.hasLimit(events.LimitNoAccess) {
		e.writeNoAccess(d)
		return
	}
	if e.Nodes > 0 || !e.MoreNodesHelp { // with no nodes every share is 0, so its limit says nothing
		for _, l := range e.Limits {
			d.field(Pick(l.Code == events.LimitGang, "gang", "limit"), e.limit(l))
		}
	}
	d.field("nearest", e.nearest()...)
	if e.Verdict == events.VerdictLimit || e.nearestLacksRoom() {
		d.field("held by", Mapped(e.InTheWay, occupant)...)
	}
	e.writeClosures(d, now)
	e.writePastUse(d)
	e.writeImbalance(d)
	e.writeContention(d, now)
	e.writeForecast(d, now)
	if e.SoftWaitEnds > now {
		d.field("next", "it may use more nodes in "+until(now, e.SoftWaitEnds))
	}
	e.writeNodeCounts(d)
	if advice := e.moreNodesAdvice(); advice != "" {
		d.add(FormNote, "", advice)
	}
}

// explanation formats the parts of an answer to why a request waits.
type explanation struct{ events.Why }

func explainVeto(veto *events.Vetoed) explanation {
	return explanation{Why: events.Why{Explanation: veto.Explanation}}
}

// cause is the verdict in plain words.
func (e explanation) cause(now events.Time) string {
	allocations := Count(e.Pending, "allocation")
	switch {
	case e.Verdict == events.VerdictBlocked:
		return e.blockCause(now)
	case e.Findings == nil:
		return allocations + " queued"
	case e.Verdict == events.VerdictNeverFits:
		return "it " + e.neverFits(now)
	case e.Verdict == events.VerdictLimit && len(e.Limits) > 0:
		return e.limitCause(e.Limits[0])
	case e.Verdict == events.VerdictPreempting:
		return "room is being cleared for " + e.clearedFor()
	case e.Verdict == events.VerdictDelayed:
		return "there is room, but " + e.whyDelayed()
	case e.Verdict == events.VerdictNoRoom && e.allClosed() != "":
		return Pick(e.Eligible == 1, "the only eligible node is ", "every eligible node is ") + e.allClosed()
	case e.Verdict == events.VerdictNoRoom && e.Gang:
		return "there is no room for its whole gang" + e.commonShortage()
	case e.Verdict == events.VerdictNoRoom && e.onlyReservedRoom():
		return "the room for " + allocations + " is reserved for others"
	case e.Verdict == events.VerdictNoRoom && e.onlyClosedRoom() != "":
		return "the only room is on nodes that are " + e.onlyClosedRoom()
	case e.Verdict == events.VerdictNoRoom:
		return "no node has room for " + allocations + e.commonShortage()
	}
	return words(e.Verdict)
}

// clearedFor counts the allocations that room is being cleared for, which may be only some of those that wait. A veto does not say how many.
func (e explanation) clearedFor() string {
	all := Count(e.Pending, "allocation")
	switch {
	case e.Gang || e.Pending == 1:
		return all
	case e.Reservation == nil:
		return "some or all of " + all
	case e.Reservation.MemberCount < e.Pending:
		return Number(e.Reservation.MemberCount) + " of " + all
	}
	return all
}

// NeverFits says what is wrong with a request that has the verdict never_fits, to follow its name.
func NeverFits(why events.Why, now events.Time) string { return Safe(explanation{why}.neverFits(now)) }

func (e explanation) neverFits(now events.Time) string {
	switch {
	case e.awaitsDown():
		return "needs " + e.downNodes(now)
	case e.hasLimit(events.LimitNoAccess):
		return fmt.Sprintf("cannot start, as %s has no access to the partition %s any more", e.Queue, e.Partition)
	}
	return "can never fit, as " + e.whyNever()
}

// writeNoAccess takes the place of the details about nodes, none of which the request may use.
func (e explanation) writeNoAccess(d *details) {
	d.notef("it stays queued until the config lists %s in the partitions of %s, or it is cancelled", e.Partition, e.Queue)
}

func (e explanation) whyNever() string {
	tooLarge := slices.IndexFunc(e.Limits, func(l events.Limit) bool {
		return l.Code == events.LimitQueueMax && l.Need.Float64() > l.Limit.Float64()
	})
	switch {
	case e.Nodes == 0:
		return "the cluster has no nodes"
	case e.Eligible == 0:
		return "no node is eligible"
	case tooLarge >= 0:
		return fmt.Sprintf("it asks more %s than the max of %s", e.Limits[tooLarge].Key, e.Limits[tooLarge].Queue)
	case e.Gang:
		return "the eligible nodes could not hold its whole gang even when empty"
	}
	return "no " + Pick(e.Eligible < e.Nodes, "eligible ", "") + "node is big enough" + e.commonShortage()
}

func (e explanation) hasLimit(code events.LimitCode) bool {
	return e.Findings != nil && slices.ContainsFunc(e.Limits, func(l events.Limit) bool { return l.Code == code })
}

func (e explanation) whyDelayed() string {
	if e.hasLimit(events.LimitGrantRate) {
		return e.Request.User() + " has been granted so much at once that the rest comes a second at a time"
	}
	if slices.ContainsFunc(e.Reasons, func(r events.ReasonCount) bool { return r.Code == events.CheckLocality }) {
		return "it is holding out for the nodes that it prefers"
	}
	return "it must wait a little before it borrows from another partition"
}

// onlyReservedRoom reports whether a reservation is all that keeps the request off some node.
func (e explanation) onlyReservedRoom() bool {
	return slices.ContainsFunc(e.Reasons, func(r events.ReasonCount) bool { return r.Code == events.CheckReserved && r.Only > 0 })
}

// commonShortage names the resources that every eligible node is short of. If the request never fits, it leaves out resources that are merely in use.
func (e explanation) commonShortage() string {
	short := events.Resources{}
	for _, r := range e.Reasons {
		common := r.Code == events.CheckInsufficient && r.Eligible > 0 && r.Eligible == e.Eligible
		if common && (e.Verdict != events.VerdictNeverFits || e.outgrowsAll(r.Key)) {
			short[r.Key] = 0
		}
	}
	if len(short) == 0 {
		return ""
	}
	return " (too little " + series(ResourceNames(short), "and") + ")"
}

func (e explanation) asks() string {
	asks := Resources(e.Resources) + Pick(e.Pending > 1, " each", "") + ", in " + e.Queue
	return asks + onPartition(e.Partition)
}

func onPartition(name string) string {
	return Pick(name == "" || name == events.DefaultPartition, "", " on partition "+name)
}

// constraintRules leaves out spread limits, which the lines about nodes mention where they matter.
func constraintRules(constraints []events.Constraint) []string {
	var rules []string
	for _, c := range constraints {
		switch {
		case c.In != nil:
			rules = append(rules, c.Attribute+" is "+series(c.In, "or"))
		case c.NotIn != nil:
			rules = append(rules, c.Attribute+" is not "+series(c.NotIn, "or"))
		case c.Exists != nil:
			rules = append(rules, c.Attribute+Pick(*c.Exists, " is set", " is not set"))
		case c.Same:
			rules = append(rules, c.Attribute+" is the same for all")
		}
	}
	return rules
}

func (e explanation) limitCause(l events.Limit) string {
	switch l.Code {
	case events.LimitQueueMax:
		return fmt.Sprintf("it would take %s past its max of %s", l.Queue, l.Key)
	case events.LimitUser:
		return fmt.Sprintf("it would take %s past the user limit of %s", e.Request.User(), l.Queue)
	case events.LimitApps:
		return l.Queue + " runs as many apps as it may"
	case events.LimitStrictOrder:
		return l.Queue + " is served in strict order, and others are ahead"
	case events.LimitMaxRunning:
		return fmt.Sprintf("its max_running lets only %v run at a time", l.Limit)
	case events.LimitGang:
		return "its whole gang cannot start at once"
	}
	return "it has met the " + words(l.Code) + " of " + l.Queue
}

// limit gives what is used, needed and allowed.
func (e explanation) limit(l events.Limit) string {
	place := l.Queue + onPartition(l.Partition)
	numbers := fmt.Sprintf("uses %s, this needs %s more, and",
		strings.TrimSpace(amountOf(l.Key, l.Used)), amount(l.Key, l.Need))
	allowed := amount(l.Key, l.Limit)
	switch l.Code {
	case events.LimitQueueMax:
		kept := ""
		if l.Reserved != nil {
			kept = fmt.Sprintf("; %s of that use is reserved for others", amount(l.Key, *l.Reserved))
		}
		return fmt.Sprintf("%s %s its max is %s%s", place, numbers, allowed, kept)
	case events.LimitUser:
		return fmt.Sprintf("%s %s the user limit in %s is %s", e.Request.User(), numbers, place, allowed)
	case events.LimitApps:
		return fmt.Sprintf("%s has %v of its apps running, this needs %v more, and it allows %v", place, l.Used, l.Need, l.Limit)
	case events.LimitStrictOrder:
		return fmt.Sprintf("nothing in %s may start before %s", place, cmp.Or(string(l.Behind), "the requests ahead of it"))
	case events.LimitGrantRate:
		return fmt.Sprintf("%s's large requests are granted %v units a second, and this takes %v at a time", e.Request.User(), l.Limit, l.Need)
	case events.LimitMaxRunning:
		return fmt.Sprintf("it has %v running, and its max_running is %v", l.Used, l.Limit)
	case events.LimitGang:
		short := l.Used.Float64() + l.Need.Float64() - l.Limit.Float64()
		room := Pick(e.Verdict == events.VerdictNeverFits, "an empty cluster has", "there is")
		return fmt.Sprintf("it needs %v at once and %s room for %v, so it is %.0f short", l.Need, room, l.Limit, short)
	}
	return fmt.Sprintf("%s %s its %s is %s", place, numbers, words(l.Code), allowed)
}

func occupant(o events.Occupant) string {
	place := Pick(o.Node != "", "on "+o.Node, "in "+o.Queue)
	return fmt.Sprintf("%s: %s %s (%s)", o.User, Resources(o.Used), place, Count(o.Allocations, "allocation"))
}

// moreNodesAdvice says whether more nodes would help, unless the cause already makes that clear.
func (e explanation) moreNodesAdvice() string {
	switch {
	case e.Verdict == events.VerdictDelayed || e.Verdict == events.VerdictPreempting:
		return ""
	case !e.MoreNodesHelp:
		return "more nodes would not help" + e.whyNotMoreNodes()
	case e.Nodes == 0:
		return "it stays queued, and starts when a node that can hold it joins"
	case e.Verdict == events.VerdictNeverFits:
		return "waiting will not help, but more nodes would, if they can hold it"
	case e.Verdict == events.VerdictLimit:
		return "more nodes would help"
	}
	return ""
}
