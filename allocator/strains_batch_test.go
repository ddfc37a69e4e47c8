package allocator_test

import (
	"fmt"

	"github.com/allot/allot/events"
)

func batchWork() []strain {
	return []strain{
		{"100,000 tasks each fail once", everyTaskFails},
		{"10,000 arrays at their max_running", cappedArrays},
		{"one waits for 10,000", waitsForMany},
		{"a window on every node", windowsEverywhere},
		{"one user's 20,000 apps, with a half-life", manyAppsOfOneUser},
	}
}

func everyTaskFails(s *strained) {
	s.join(s.many(1000), nil)
	count := s.many(events.MaxCount)
	s.mustPlace("ann", events.Request{Resources: shape(4, 4), Indexes: fmt.Sprint("1-", count), Retries: 1}, 16*s.nodes)
	for i := range count {
		s.send(s.running[i].node, &events.Complete{Allocation: s.running[i].id, ExitCode: 1})
	}
}

func cappedArrays(s *strained) {
	s.join(s.many(1000), nil)
	for _, user := range numbered("u", 0, s.many(10_000)) {
		s.mustPlace(user, events.Request{Resources: shape(1, 1), Count: 10, MaxRunning: 1}, 1)
	}
	for range s.many(10_000) {
		s.mustPlace("bob", events.Request{Resources: shape(1, 1)}, 1)
	}
}

func waitsForMany(s *strained) {
	s.join(s.many(1000), nil)
	var after []events.Dependency
	for range s.many(events.MaxDependencies) {
		after = append(after, events.Dependency{Request: string(s.mustPlace("ann", events.Request{Resources: shape(1, 1)}, 1))})
	}
	s.ask("ann", events.Request{Resources: shape(1, 1), After: after})
	for len(s.running) > 0 {
		s.completeLast()
	}
}

// windowsEverywhere has long work of many sizes wait for the windows, while short work comes and goes.
func windowsEverywhere(s *strained) {
	const hour = events.Duration(3600e9)
	s.join(s.many(benchNodes), nil)
	for n := range s.nodes {
		s.send("admin", &events.Maintenance{Node: nodeName(n), Mode: events.ModeDrain, From: s.now.Add(2 * hour)})
	}
	for i := range s.many(200) {
		s.ask("ann", events.Request{Resources: shape(1, 1+events.Quantity(i)), Estimate: 3 * hour})
	}
	for range s.many(20_000) {
		s.mustPlace("bob", events.Request{Resources: shape(1, 1), Estimate: hour}, 1)
		s.completeLast()
	}
}

func manyAppsOfOneUser(s *strained) {
	s.configure("{half_life: 1h, queues: [{name: default, ordering: fair}]}")
	s.join(s.many(100), nil)
	for i := range s.many(20_000) {
		s.ask("ann", events.Request{Resources: shape(4, 1+events.Quantity(i%16))})
	}
	for len(s.running) > 0 {
		s.completeLast()
	}
}
