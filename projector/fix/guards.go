package fix

import (
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/fix/guard"
)

// guardsOf returns what the command of each input must check. A change to the request comes first and may not be undone, so its
// first command checks for the whole fix. An operator's commands check for themselves too, since someone else may run them later.
func (s *search) guardsOf(inputs []input, d *draft) [][]guard.Guard {
	each := make([][]guard.Guard, len(inputs))
	checked := map[guard.Guard]bool{}
	for i, in := range inputs {
		for _, g := range s.changedBy(in, d) {
			if checked[g] { // an earlier command may have changed it
				continue
			}
			checked[g] = true
			if inputs[0].isAboutRequest() {
				each[0] = append(each[0], g)
			}
			if !in.isAboutRequest() {
				each[i] = append(each[i], g)
			}
		}
	}
	return each
}

func (in input) isAboutRequest() bool {
	switch in.body.(type) {
	case *events.Request, *events.Update, *events.Cancel:
		return true
	}
	return false
}

// changedBy returns guards of what an input changes.
func (s *search) changedBy(in input, d *draft) (guards []guard.Guard) {
	add := func(kind guard.Kind, name string) {
		g, _ := guard.On(stateReader{s.state}, kind, name) // reading the state cannot fail
		guards = append(guards, g)
	}
	switch body := in.body.(type) {
	case *events.Cancel:
		add(guard.Work, string(body.Request))
	case *events.Update:
		if body.Count != nil {
			add(guard.Work, string(body.Request))
		} else {
			add(guard.Request, string(body.Request))
		}
	case *events.Request:
		// The original is gone by then. So the new id must still be free, and the config must still accept the request.
		add(guard.Request, string(events.NewRequestID(in.sender, body.ID)))
		add(guard.Config, "")
	case *events.Maintenance:
		add(guard.Node, body.Node)
	case *events.Booking:
		add(guard.Booking, body.ID)
	case *events.Config:
		for _, setting := range d.settings {
			add(guard.Setting, setting.queue+"."+setting.key)
			if l := setting.raises; l != nil {
				add(guard.Max, guard.MaxName(l.Queue, l.Partition, l.Key))
			}
		}
		if d.preempts {
			add(guard.Setting, "preemption.enabled")
		}
	}
	return slices.Compact(guards)
}

// stateReader lets guards read an allocator.
type stateReader struct{ state *allocator.Allocator }

func (r stateReader) Config() (*events.Config, error) { return r.state.Config(), nil }

func (r stateReader) Queues(string) ([]events.QueueView, error) { return r.state.Queues(), nil }

func (r stateReader) Dependents(id events.RequestID) (events.Dependents, error) {
	return events.DependentsOf(r.state.Dependents(id)), nil
}

func (r stateReader) Bookings() ([]events.BookingView, error) { return r.state.Bookings(), nil }

func (r stateReader) Node(name string) (found *events.NodeView, _ error) {
	if node, _, known := r.state.Node(name); known {
		found = &node
	}
	return found, nil
}

func (r stateReader) Request(id events.RequestID) (found *events.RequestReply, _ error) {
	if request, allocations, known := r.state.Request(id); known {
		found = &events.RequestReply{Request: request, Allocations: allocations}
	}
	return found, nil
}
