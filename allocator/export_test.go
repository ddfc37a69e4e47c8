package allocator

import (
	"fmt"

	"github.com/allot/allot/events"
)

// Effort counts the work that the allocator has done.
func (a *Allocator) Effort() int64 { return a.s.Effort }

// CheckSettled returns an error if the last step left work that could be placed, dropped or stopped.
// It asks a restored copy, whose indexes have put nothing to sleep.
func (a *Allocator) CheckSettled(step []events.Decision) error {
	if len(step) > 0 && step[len(step)-1].Fact.Kind() == events.KindRejected {
		return nil // such a step does nothing else
	}
	fresh, err := Restore(a.Image())
	if err != nil {
		return err
	}
	fresh.settle()
	for id := range fresh.s.LiveNodes() {
		if n := fresh.s.Node(id); n.Maintenance == events.ModeDrain {
			for allocation := range fresh.s.OnNode(n) {
				fresh.warn(allocation, events.StopDrain, "")
			}
		}
	}
	if undone := fresh.step.decisions; len(undone) > 0 {
		return fmt.Errorf("input %d leaves this undone: %s", a.s.Seq, undone[0].Encode())
	}
	return nil
}
