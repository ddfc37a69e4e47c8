package projector

import "github.com/allot/allot/events"

// maySee reports whether the asker is the owner of an allocation, or its node.
func maySee(asker string, a *events.Allocated) bool {
	return asker == a.Request.User() || asker == a.Node
}

// shownTo returns a decision without any payload that is not the asker's to
// see. Facts are shared, so one that must change is copied.
func shownTo(asker string, d events.Decision) events.Decision {
	switch fact := d.Fact.(type) {
	case *events.Accepted:
		if fact.Payload != "" && asker != fact.Request.User() {
			bare := *fact
			bare.Payload, d.Fact = "", &bare
		}
	case *events.Allocated:
		if fact.Payload != "" && !maySee(asker, fact) {
			bare := *fact
			bare.Payload, d.Fact = "", &bare
		}
	}
	return d
}
