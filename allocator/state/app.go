package state

import (
	"iter"
	"slices"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/events"
)

// App is the live requests that one user has under one name in one queue.
type App struct {
	appKey
	// Born is the number of the decision that accepted its first request.
	Born uint64
	// Used and Running cover all partitions.
	Used    resource.Vector
	Running int32
	// Releases counts its allocations that have ended, in a trial too, so that caches can tell when one has.
	Releases int32

	// Learned is true once the history may have runs of its own. Until then, it does not matter to its requests' expected runs.
	Learned bool

	heldCount int32
	requests  flat.List[RequestID]
	// spreadOver has the attributes, sorted, by whose values its allocations are counted. It is replaced, never changed.
	spreadOver []string
}

type appKey struct {
	Queue      QueueID
	User, Name string
}

// spreadKey names an app by its Born, which is never reused.
type spreadKey struct {
	app              uint64
	attribute, value string
}

// App returns a record.
func (s *State) App(id AppID) *App { return s.apps.At(id) }

// Spread counts an app's allocations on the nodes with one value of an attribute. Some request of the
// app must have a limit on that attribute.
func (s *State) Spread(app *App, attribute, value string) int {
	return int(s.spreads[spreadKey{app.Born, attribute, value}])
}

func (s *State) joinApp(key appKey, born uint64, request RequestID) AppID {
	id := s.appsByKey[key]
	if id == 0 {
		id = s.apps.Add(App{appKey: key, Born: born})
		s.appsByKey[key] = id
	}
	app := s.App(id)
	var added []string
	for _, q := range s.Shape(s.Request(request).Shape).Requirements {
		if q.Limit > 0 && !has(app.spreadOver, q.Attribute) {
			added = append(added, q.Attribute)
		}
	}
	if added != nil {
		s.beginSpreading(app, added)
	}
	s.appLinks.Append(&app.requests, request)
	return id
}

func (s *State) leaveApp(id AppID, request RequestID) {
	app := s.App(id)
	s.appLinks.Remove(&app.requests, request)
	if app.requests.Len == 0 {
		delete(s.appsByKey, app.appKey)
		s.apps.Remove(id)
	}
}

func (s *State) beginSpreading(app *App, attributes []string) {
	slices.Sort(attributes)
	app.spreadOver = slices.Concat(app.spreadOver, attributes)
	slices.Sort(app.spreadOver)
	onNode := map[NodeID]int32{}
	for request := range s.appLinks.All(app.requests) {
		for a := range s.OfRequest(s.Request(request)) {
			onNode[s.Allocation(a).Node]++
		}
	}
	for node, count := range onNode {
		s.countAttributes(app, s.Node(node), attributes, count)
	}
}

func (s *State) countSpread(app *App, n *Node, change int32) {
	s.countAttributes(app, n, app.spreadOver, change)
}

// countAttributes changes the app's counts for a node's values of some sorted attributes. It loops
// over whichever list is shorter: those, or the node's.
func (s *State) countAttributes(app *App, n *Node, attributes []string, change int32) {
	if len(attributes) <= 1 || len(attributes) <= len(n.Attributes)+1 { // the first test spares a cache miss
		for _, attribute := range attributes {
			s.countValues(app, n, attribute, change)
		}
		return
	}
	if has(attributes, events.HostAttribute) {
		s.countValues(app, n, events.HostAttribute, change)
	}
	for attribute := range n.Attributes {
		if attribute != events.HostAttribute && has(attributes, attribute) {
			s.countValues(app, n, attribute, change)
		}
	}
}

func (s *State) countValues(app *App, n *Node, attribute string, change int32) {
	s.Effort++
	for _, value := range n.Values(attribute) {
		addTo(s.spreads, spreadKey{app.Born, attribute, value}, change)
	}
}

// Started reports whether the app counts as running. It also does while room is held for it, so that
// no other app takes its place meanwhile.
func (app *App) Started() bool { return app.Running > 0 || app.heldCount > 0 }

// chargeApp counts one allocation more, or one fewer.
func (s *State) chargeApp(app *App, ask *resource.Vector, n *Node, times int64) {
	app.Used.Add(ask, times)
	s.countSpread(app, n, int32(times))
	if times < 0 {
		app.Releases++
	}
	s.countInApp(app, &app.Running, int32(times))
}

// countInApp changes Running or heldCount, and updates the queues' counts of running apps.
func (s *State) countInApp(app *App, count *int32, change int32) {
	before := app.Started()
	*count += change
	if before != app.Started() {
		for q := app.Queue; q != 0; q = s.Queue(q).Parent {
			s.Queue(q).RunningApps += change
		}
	}
}

// OfApp yields an app's requests.
func (s *State) OfApp(app *App) iter.Seq[RequestID] { return s.appLinks.All(app.requests) }
