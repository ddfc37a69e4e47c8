package audit

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit/checker"
)

// OtherRules is what another release can decide again.
type OtherRules struct {
	// First and Last are the first and the last input that this audit only followed.
	First, Last uint64
	// Rules is the version that made the last of them.
	Rules int
	// Input and Head are where the last whole step of that version ends. They are zero if it has none.
	Input uint64
	Head  Head
}

// noteFollowed counts the input at hand. Rules is the version that began its step, or 0 if it has no decision.
func (a *auditor) noteFollowed(rules int) {
	other := &a.OtherRules
	if a.Followed++; other.First == 0 {
		other.First = a.in.Seq
	}
	if other.Last = a.in.Seq; rules != 0 && rules == a.rules {
		other.Rules, other.Input, other.Head = rules, a.in.Seq, a.Head
	}
}

// checkRules holds a log to one version of the rules, until a decision upgrades it.
// Otherwise a forger could keep any step from being decided again by giving it another.
func (a *auditor) checkRules(e *entry, d *events.Decision) (err error) {
	switch upgraded, isUpgrade := d.Fact.(*events.Upgraded); {
	case isUpgrade && (upgraded.Rules != e.rules || e.rules <= a.rules):
		return a.differ(e, nil, "decision %d, of rules version %d, is no upgrade from version %d to %d", e.n, e.rules, a.rules, upgraded.Rules)
	case a.rules == 0:
		a.checker, err = checker.Resume(checker.State{Config: state.FirstConfig(e.rules)})
	case !isUpgrade && e.rules != a.rules:
		return a.differ(e, nil, "decision %d is of rules version %d and the one before it of version %d, with no upgrade between them", e.n, e.rules, a.rules)
	}
	a.rules = e.rules
	return err
}
