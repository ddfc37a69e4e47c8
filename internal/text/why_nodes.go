package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// nearest gives a line for each check that the nearest node fails.
func (e explanation) nearest() []string {
	if e.Nearest == nil {
		return nil
	}
	if len(e.Nearest.Reasons) == 0 {
		if e.Gang {
			return nil // room for one member says nothing, and the gang's own line says how many fit
		}
		return []string{e.Nearest.Node + " has room for " + Pick(e.Pending > 1, "one", "it")}
	}
	reasons := slices.Clone(e.Nearest.Reasons)
	if e.Verdict == events.VerdictNeverFits || slices.ContainsFunc(reasons, isTooSmall) {
		// If it would not fit even when the node is empty, resources that are merely in use or reserved do not matter.
		reasons = slices.DeleteFunc(reasons, isInUse)
	}
	return Mapped(reasons, func(r events.Reason) string { return e.Nearest.Node + " " + e.failure(r) })
}

func isShortage(r events.Reason) bool { return r.Code == events.CheckInsufficient }

func isTooSmall(r events.Reason) bool { return r.Total != nil && r.Need != nil }

func isInUse(r events.Reason) bool {
	return isShortage(r) && !isTooSmall(r) || r.Code == events.CheckReserved
}

func (e explanation) nearestLacksRoom() bool {
	return e.Nearest != nil && slices.ContainsFunc(e.Nearest.Reasons, isShortage)
}

// outgrowsAll reports whether every eligible node has too little of a resource even when empty. A veto tells only of the nearest.
func (e explanation) outgrowsAll(resource string) bool {
	if e.TooSmall != nil {
		return e.TooSmall[resource] == e.Eligible
	}
	return e.Nearest != nil && slices.ContainsFunc(e.Nearest.Reasons, func(r events.Reason) bool { return r.Key == resource && isTooSmall(r) })
}

// failure describes a failed check, to complete a sentence that starts with the node's name.
func (e explanation) failure(r events.Reason) string {
	switch {
	case isTooSmall(r):
		return shortage(r.Key, *r.Total, "in all", *r.Need)
	case isShortage(r) && r.Have != nil && r.Need != nil:
		return shortage(r.Key, *r.Have, "free", *r.Need)
	case isShortage(r):
		return "has " + e.check(r.Code, r.Key)
	case r.Code == events.CheckConstraint:
		return "is ruled out: " + e.check(r.Code, r.Key)
	case r.Code == events.CheckSpread && r.Key != events.HostAttribute:
		return fmt.Sprintf("is already at the limit of %d for its %s", e.spreadLimit(r.Key), r.Key)
	}
	return "is " + e.check(r.Code, r.Key)
}

func shortage(resource string, have events.Number, where string, need events.Number) string {
	line := fmt.Sprintf("has %s %s and needs %s", amountOf(resource, have), where, amount(resource, need))
	switch {
	case resource == events.GPU && need.Float64() < 1:
		line += " on one device"
	case amount(resource, have) == amount(resource, need):
		gap := need.Quantity(resource) - have.Quantity(resource)
		line += ", " + amount(resource, gap.Number(resource)) + " more"
	}
	return line
}

// check says what is wrong with the nodes that fail a check.
func (e explanation) check(code events.Check, key string) string {
	switch code {
	case events.CheckPartition:
		return "in another partition"
	case events.CheckDedicated:
		return "dedicated to someone else"
	case events.CheckConstraint:
		return e.unmet(key)
	case events.CheckSpread:
		return fmt.Sprintf("already at the limit of %d for %s", e.spreadLimit(key), Pick(key == events.HostAttribute, "one host", "their "+key))
	case events.CheckSame:
		return Pick(key == events.HostAttribute, "not the host", "not in the "+key) + " where the request runs or has room cleared"
	case events.CheckInsufficient:
		return "too little " + key + Pick(e.Verdict == events.VerdictNeverFits, ", even when empty", "")
	case events.CheckReserved:
		return "reserved for another request"
	case events.CheckLocality:
		return "not among those that it prefers"
	case events.CheckBorrowWait:
		return "in a shared partition, and not yet open to borrowing"
	}
	return cmp.Or(e.closed(code), unknownCheck(code, key))
}

func unknownCheck(code events.Check, key string) string {
	return strings.TrimSpace(fmt.Sprintf("ruled out by the check %s %s", code, key))
}

// unmet describes how a node fails the constraints on an attribute.
func (e explanation) unmet(attribute string) string {
	on := slices.DeleteFunc(slices.Clone(e.Constraints), func(c events.Constraint) bool { return c.Attribute != attribute })
	switch {
	case len(on) != 1:
		return attribute + " does not meet its constraints"
	case on[0].In != nil:
		return attribute + " is not " + series(on[0].In, "or")
	case on[0].NotIn != nil:
		return attribute + " is " + series(on[0].NotIn, "or")
	case on[0].Exists != nil && !*on[0].Exists:
		return attribute + " is set"
	case on[0].Limit == 0:
		return "no " + attribute + " attribute"
	}
	return "no " + attribute + " attribute to spread over"
}

func (e explanation) spreadLimit(attribute string) int {
	lowest := 0
	for _, c := range e.Constraints {
		if c.Attribute == attribute && c.Limit > 0 && (lowest == 0 || c.Limit < lowest) {
			lowest = c.Limit
		}
	}
	return lowest
}

// decidesEligibility guesses that an unknown check does, if no eligible node fails it.
func (e explanation) decidesEligibility(r events.ReasonCount) bool {
	return r.Code == events.CheckPartition || r.Code == events.CheckDedicated || r.Code == events.CheckConstraint ||
		r.Eligible == 0 && e.check(r.Code, r.Key) == unknownCheck(r.Code, r.Key)
}

// obstacles returns the checks that eligible nodes fail. If the request never fits, only the nodes' sizes count, and not what runs there.
func (e explanation) obstacles() (found []events.ReasonCount) {
	for _, r := range e.Reasons {
		if e.Verdict == events.VerdictNeverFits {
			if r.Code != events.CheckInsufficient {
				continue
			}
			r.Eligible = e.TooSmall[r.Key]
		}
		if r.Eligible > 0 {
			found = append(found, r)
		}
	}
	return found
}

// writeNodeCounts counts the eligible nodes by the checks that they fail. Ineligible nodes share one line, since their other faults do not matter.
func (e explanation) writeNodeCounts(d *details) {
	onlyALimit := e.Verdict == events.VerdictLimit && e.Nearest != nil && len(e.Nearest.Reasons) == 0
	if e.Nodes == 0 || onlyALimit {
		return
	}
	d.notef("of %s, %s eligible", Count(e.Nodes, "node"), e.howManyEligible())
	count := func(n int) string { return fmt.Sprintf("%*s", len(Number(e.Nodes)), Pick(n == 0, "", Number(n))) }
	reasons := e.obstacles()
	slices.SortStableFunc(reasons, func(a, b events.ReasonCount) int { return cmp.Compare(b.Eligible, a.Eligible) })
	counted := 0
	for _, r := range reasons {
		d.add(FormCount, count(r.Eligible), e.check(r.Code, r.Key))
		counted += r.Eligible
	}
	if counted > e.Eligible {
		d.add(FormCount, count(0), "(a node counts under each check that it fails)")
	}
	if e.Eligible < e.Nodes {
		d.add(FormCount, count(e.Nodes-e.Eligible), "not eligible: "+e.whyNotEligible())
	}
}

func (e explanation) howManyEligible() string {
	switch e.Eligible {
	case 0:
		return "none is"
	case 1:
		return "1 is"
	}
	return Number(e.Eligible) + " are"
}

func (e explanation) whyNotEligible() string {
	reasons := slices.DeleteFunc(slices.Clone(e.Reasons), func(r events.ReasonCount) bool { return !e.decidesEligibility(r) })
	return strings.Join(Mapped(reasons, func(r events.ReasonCount) string {
		return e.check(r.Code, r.Key) + Pick(len(reasons) > 1, " ("+Count(r.Nodes, "node")+")", "")
	}), "; ")
}
