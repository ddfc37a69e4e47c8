package state

import (
	"slices"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
)

// App is the live requests that one user has under one name in one queue.
type App struct {
	appKey
	// Born is the n at which its first request was accepted.
	Born uint64
	// Used and Running cover all partitions.
	Used    resource.Vector
	Running int32
	// Refunds counts the allocations that have ended, or were supposed to, so that answers can be cached against it.
	Refunds int32

	holds    int32
	requests flat.List[RequestID]
	// spreadOver has the attributes for whose values its allocations are counted.
	spreadOver []string
}

type appKey struct {
	Queue      QueueID
	User, Name string
}

// spreadKey names an app by its birth, which no other app shares.
type spreadKey struct {
	app              uint64
	attribute, value string
}

// App returns a record.
func (s *State) App(id AppID) *App { return s.apps.At(id) }

// Spread counts an app's allocations on nodes with a value of an attribute,
// which one of its requests limits.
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
	for _, rule := range s.Shape(s.Request(request).Shape).Rules {
		if rule.Limit > 0 && !slices.Contains(app.spreadOver, rule.Attribute) {
			s.beginSpreading(app, rule.Attribute)
		}
	}
	s.appLinks.Append(&app.requests, request)
	return id
}

func (s *State) leaveApp(id AppID, request RequestID) {
	app := s.App(id)
	if s.appLinks.Remove(&app.requests, request); app.requests.Len == 0 {
		delete(s.appsByKey, app.appKey)
		s.apps.Remove(id)
	}
}

func (s *State) beginSpreading(app *App, attribute string) {
	app.spreadOver = append(slices.Clip(app.spreadOver), attribute)
	for request := range s.appLinks.All(app.requests) {
		for a := range s.OfRequest(s.Request(request)) {
			s.countValues(app, s.Node(s.Allocation(a).Node), attribute, +1)
		}
	}
}

func (s *State) countSpread(app *App, n *Node, change int32) {
	for _, attribute := range app.spreadOver {
		s.countValues(app, n, attribute, change)
	}
}

func (s *State) countValues(app *App, n *Node, attribute string, change int32) {
	for _, value := range n.Values(attribute) {
		key := spreadKey{app.Born, attribute, value}
		if s.spreads[key] += change; s.spreads[key] == 0 {
			delete(s.spreads, key)
		}
	}
}

// Started reports whether the app counts as running. It does while room is
// being cleared for it, so that no other app takes its place meanwhile.
func (app *App) Started() bool { return app.Running > 0 || app.holds > 0 }

// chargeApp counts one allocation more, or one fewer.
func (s *State) chargeApp(app *App, ask *resource.Vector, n *Node, times int64) {
	app.Used.Add(ask, times)
	s.countSpread(app, n, int32(times))
	if times < 0 {
		app.Refunds++
	}
	s.countInApp(app, &app.Running, int32(times))
}

// countInApp changes one of the counts that make an app started.
func (s *State) countInApp(app *App, count *int32, change int32) {
	before := app.Started()
	if *count += change; before != app.Started() {
		for q := app.Queue; q != 0; q = s.Queue(q).Parent {
			s.Queue(q).RunningApps += change
		}
	}
}
