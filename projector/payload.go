package projector

import "github.com/allot/allot/events"

// maySee reports whether the asker is the owner of an allocation, or its node.
func maySee(asker string, a *events.Allocated) bool {
	return asker == a.Request.User() || asker == a.Node
}

// shownTo returns the decision, without its payload unless the asker may see it.
func shownTo(asker string, d events.Decision) events.Decision {
	switch fact := d.Fact.(type) {
	case *events.Accepted:
		if asker == fact.Request.User() {
			return d
		}
	case *events.Allocated:
		if maySee(asker, fact) {
			return d
		}
	}
	return d.ForOthers()
}
