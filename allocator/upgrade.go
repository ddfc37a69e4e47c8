package allocator

import "github.com/allot/allot/events"

// Rules is the version of the scheduling rules. It rises once for each release that would decide some
// log differently. Adding a key to an input counts.
const Rules = 2

// Outdated reports whether older rules made the last decision. The next step then begins with [events.Upgraded].
func (a *Allocator) Outdated() bool { return a.s.N > 0 && a.s.Rules < Rules }

// upgrade must be called before these rules decide anything.
func (a *Allocator) upgrade() {
	if a.Outdated() {
		a.emit(&events.Upgraded{Rules: Rules})
	}
}

// open decides opened, if a tick asks for that and the log has no such decision.
func (a *Allocator) open(tick *events.Tick) {
	if tick.Open && !a.s.Opened {
		a.emit(&events.Opened{})
	}
}
