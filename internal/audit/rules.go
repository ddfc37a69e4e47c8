package audit

import (
	"cmp"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit/checker"
)

// OtherRules describes the part of a log that was decided under other rules, so that the release with those rules can audit it.
type OtherRules struct {
	// First and Last are the first and the last input that this audit only followed.
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	// Rules is the version that made the last of them.
	Rules int `json:"rules"`
	// Input and Head are where the last whole step of that version ends. They are zero if it has none.
	Input uint64 `json:"input,omitempty"`
	Head  Head   `json:"head,omitzero"`
}

// noteFollowed counts the current input as followed. rules is the version that began its step, or 0 if the step has no decisions.
func (a *auditor) noteFollowed(rules int) {
	other := &a.OtherRules
	a.Followed++
	other.First = cmp.Or(other.First, a.in.Seq)
	other.Last = a.in.Seq
	if rules != 0 && rules == a.rules {
		other.Rules, other.Input, other.Head = rules, a.in.Seq, a.Head
	}
}

// checkRules requires the rules version to be a known one, and to change only at an upgraded decision. Otherwise a forger
// could label any step with another version, and it would not be decided again.
func (a *auditor) checkRules(e *entry, d *events.Decision) (err error) {
	switch upgraded, isUpgrade := d.Fact.(*events.Upgraded); {
	case isUpgrade && (upgraded.Rules != e.rules || e.rules <= a.rules):
		return a.differ(e, nil, "decision %d, of rules version %d, is no upgrade from version %d to %d", e.n, e.rules, a.rules, upgraded.Rules)
	case (isUpgrade || a.rules == 0) && (e.rules < 1 || e.rules > allocator.Rules):
		return a.differ(e, nil, "decision %d is of rules version %d, which this release does not know: it is forged, or needs a later release to audit it", e.n, e.rules)
	case a.rules == 0:
		a.checker, err = checker.Resume(checker.State{Config: state.FirstConfig(e.rules), Rules: e.rules})
	case !isUpgrade && e.rules != a.rules:
		return a.differ(e, nil, "decision %d is of rules version %d and the one before it of version %d, with no upgrade between them", e.n, e.rules, a.rules)
	}
	a.rules = e.rules
	return err
}
