package allocator

import (
	"bytes"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// configure puts a config in force, whole or not at all.
func (a *Allocator) configure(config *events.Config) *events.Error {
	next := state.NewPolicy(config)
	// A log's first config is always recorded, even if it is the default, so that readers see what the log starts from.
	if a.s.N > 0 && bytes.Equal(events.Encode(next.Config), events.Encode(a.s.Policy.Config)) {
		a.unchanged("", "")
		return nil
	}
	if config.Replaces != "" && config.Replaces != a.Config().Version() {
		return refusal(events.CodeStale, "", "replaces: that is not the version in force; read the config again, and make the change to that")
	}
	for _, path := range a.s.BusyQueues() {
		switch q, isLeaf := next.Lookup(path), a.s.Queue(a.s.FindQueue(path)).Policy.IsLeaf(); {
		case !isLeaf:
		case q == nil:
			return refusal(events.CodeConflict, "",
				"queues: %s would be removed, but it holds work; set its state to stopped, and remove it once it is empty", path)
		case !q.IsLeaf():
			return refusal(events.CodeConflict, "",
				"queues: %s would become a parent, but it holds work; set its state to stopped, and change it once it is empty", path)
		}
	}
	a.emit(&events.Configured{Config: next.Config, By: a.step.sender})
	a.reprice()
	a.checkClaims()
	return nil
}
