package allocator_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/allot/allot/events"
)

// strain is a workload with inputs at one or two of the stated limits.
type strain struct {
	name string
	run  func(*strained)
}

func strains() []strain {
	return slices.Concat(largeRequests(), waitingGangs(), manyLeaves(), otherLimits(), batchWork())
}

var placements = []events.Placement{events.PlacementSpread, events.PlacementPack, events.PlacementDefrag}

func hostIn(names events.Values) []events.Constraint {
	return []events.Constraint{{Attribute: events.HostAttribute, In: names}}
}

func limitOn(attribute string, limit int) events.Constraint {
	return events.Constraint{Attribute: attribute, Limit: limit}
}

// unlike gives each node a size of its own.
func unlike(n int, h *events.Heartbeat) {
	h.Resources[events.Memory] += events.Quantity(n) * events.MiB
}

// largeRequests each ask for 100,000 allocations on 5,000 nodes.
func largeRequests() (all []strain) {
	kinds := []struct {
		name string
		node func(n int, h *events.Heartbeat)
		edit func(s *strained, r *events.Request)
	}{
		{"prefer hosts", nil, func(s *strained, r *events.Request) { r.Prefer = &events.Preference{Hosts: s.someHosts()} }},
		{"prefer few hosts", unlike, func(s *strained, r *events.Request) {
			r.Prefer = &events.Preference{Hosts: s.someHosts()[:s.many(600)]}
		}},
		{"prefer racks", nil, func(s *strained, r *events.Request) { r.Prefer = &events.Preference{Racks: numbered("r", 40, 5000)} }},
		{"host in", unlike, func(s *strained, r *events.Request) { r.Constraints = hostIn(s.someHosts()) }},
		{"host not in", nil, func(s *strained, r *events.Request) {
			r.Constraints = []events.Constraint{{Attribute: events.HostAttribute, NotIn: s.someHosts()}}
		}},
		{"limits", unlike, func(s *strained, r *events.Request) {
			r.Constraints = []events.Constraint{limitOn(events.HostAttribute, 24), limitOn("rack", r.Count/50), limitOn("zone", r.Count/3)}
		}},
		{"64 constraints", manyAttributes, func(_ *strained, r *events.Request) { r.Constraints = manyConstraints(0) }},
	}
	for _, kind := range kinds {
		for _, placement := range placements {
			all = append(all, strain{fmt.Sprint("100,000, ", kind.name, ", ", placement), func(s *strained) {
				s.configure("{placement: %s, locality_wait: 0s}", placement)
				s.join(s.many(benchNodes), kind.node)
				r := events.Request{Resources: shape(1, 2), Count: s.many(events.MaxCount)}
				kind.edit(s, &r)
				s.send("ann", &events.Cancel{Request: s.mustPlace("ann", r, r.Count*2/3)})
			}})
		}
	}
	return append(all,
		strain{"100,000, hosts then join", hostsThenJoin},
		strain{"100,000, replaced one by one", replacedAtTheHostLimit},
		strain{"100,000, eight take turns", takingTurns},
		strain{"100,000, past a reservation", pastReservation(0)},
		strain{"100,000, backfilling", pastReservation(time.Minute)},
		strain{"100,000, lopsided nodes", pastLopsidedNodes},
		strain{"100,000, long attributes", longAttributes},
	)
}

func manyAttributes(n int, h *events.Heartbeat) {
	for a := range 64 {
		h.Attributes[fmt.Sprint("a", a)] = events.Values{fmt.Sprint("v", n%(a+2))}
	}
}

// manyConstraints are as many as a request may have, and fill most of a body. About half the nodes pass them.
func manyConstraints(variant int) []events.Constraint {
	constraints := []events.Constraint{{Attribute: "a0", NotIn: events.Values{"v0", fmt.Sprint("other", variant)}}}
	for a := 1; a < 64; a++ {
		constraints = append(constraints, events.Constraint{Attribute: fmt.Sprint("a", a), In: numbered("v", 0, 400)})
	}
	return constraints
}

func hostsThenJoin(s *strained) {
	count, hosts := s.many(events.MaxCount/2), make([]string, benchNodes)
	for n := range hosts {
		hosts[n] = nodeName(n)
	}
	s.ask("ann", events.Request{Resources: shape(16, 16), Count: count, Prefer: &events.Preference{Hosts: hosts}})
	s.ask("bob", events.Request{Resources: shape(16, 16), Count: count, Priority: 1, Constraints: hostIn(s.someHosts())})
	s.join(s.many(benchNodes), nil)
}

func replacedAtTheHostLimit(s *strained) {
	s.join(s.many(benchNodes), nil)
	s.mustPlace("ann", events.Request{
		Resources: shape(1, 1), Count: s.many(events.MaxCount), Constraints: []events.Constraint{limitOn(events.HostAttribute, 2)},
	}, 2*s.nodes)
	for range s.many(20_000) {
		s.running = s.running[1:]
		s.send(s.running[0].node, &events.Complete{Allocation: s.running[0].id})
	}
}

func takingTurns(s *strained) {
	s.configure("queues: [{name: default, ordering: fair}]")
	s.join(s.many(benchNodes), nil)
	hog := s.mustPlace("hog", events.Request{Resources: shape(64, 256), Count: s.nodes}, s.nodes)
	for _, user := range numbered("user", 0, 8) {
		banned := []events.Constraint{{Attribute: events.HostAttribute, NotIn: s.someHosts()}, {Attribute: "zone", NotIn: events.Values{"z0"}}}
		s.ask(user, events.Request{Resources: shape(1, 2), Count: s.many(events.MaxCount / 8), Constraints: banned})
	}
	s.send("hog", &events.Cancel{Request: hog})
}

// pastReservation has a gang reserve most of the nodes, idle as they are.
func pastReservation(estimate time.Duration) func(*strained) {
	return func(s *strained) {
		s.configure("reserve_after: 0s")
		s.join(s.many(benchNodes), nil)
		members := s.many(gangSize)
		s.ask("hog", events.Request{Resources: shape(1, 200), Count: s.nodes - members + 1, Estimate: events.Duration(time.Hour)})
		s.ask("ann", events.Request{Resources: shape(64, 256), Count: members, Gang: true})
		count := s.many(events.MaxCount)
		s.mustPlace("bob", events.Request{Resources: shape(1, 1), Count: count, Estimate: events.Duration(estimate)}, count/3)
	}
}

func pastLopsidedNodes(s *strained) {
	s.join(s.many(benchNodes), func(n int, h *events.Heartbeat) {
		h.Resources = []events.Resources{shape(1, 256), shape(64, 1), shape(1, 256), shape(64, 1), shape(256, 256)}[n%5]
	})
	count := s.many(events.MaxCount)
	s.mustPlace("ann", events.Request{Resources: shape(2, 2), Count: count}, count)
}

// longAttributes has a few large nodes whose attributes fill a body, as do the request's lists.
func longAttributes(s *strained) {
	s.join(20, func(_ int, h *events.Heartbeat) {
		h.Resources, h.Attributes["rack"], h.Attributes["data"] = shape(10_000, 10_000), numbered("r", 0, 10_000), numbered("d", 0, 20_000)
	})
	count := s.many(events.MaxCount)
	s.mustPlace("ann", events.Request{
		Resources: shape(1, 1), Count: count, Prefer: &events.Preference{Racks: numbered("other", 0, 5000)},
		Constraints: []events.Constraint{{Attribute: "data", NotIn: numbered("e", 0, 20_000)}},
	}, count)
}

// waitingGangs each have 50 gangs wait while 500 small requests come and go.
func waitingGangs() (all []strain) {
	onePerHost := limitOn(events.HostAttribute, 1)
	kinds := []struct {
		name  string
		nodes int
		// full is how many nodes are taken beforehand, and members is given the count of nodes.
		full        int
		members     func(nodes int) int
		constraints func(nodes int) []events.Constraint
	}{
		{"never fit", 1000, 0, func(n int) int { return n + 1 }, func(int) []events.Constraint { return []events.Constraint{onePerHost} }},
		{"one node short", 1000, 1, func(n int) int { return n }, func(int) []events.Constraint { return []events.Constraint{onePerHost} }},
		{"of 4,096", gangSize, 1, func(n int) int { return n }, func(int) []events.Constraint { return []events.Constraint{onePerHost} }},
		{"rack limit", 1000, 0, func(n int) int { return n + 1 }, func(n int) []events.Constraint { return []events.Constraint{limitOn("rack", n/50)} }},
		// Three zones have 16 racks and one has 2, so neither limit alone rules the gang out.
		{"rack and zone limits", 1000, 0, func(n int) int { return n * 9 / 10 }, func(n int) []events.Constraint {
			return []events.Constraint{limitOn("rack", n/50), limitOn("zone", n/4)}
		}},
	}
	for _, kind := range kinds {
		for _, rules := range [][2]string{{"", "{}"}, {", all rules", "{reserve_after: 0s, preemption: {enabled: true, after: 0s}, queues: [{name: t, template: {}}], mappings: [{user: '*', queue: t.%user}]}"}} {
			all = append(all, strain{"50 gangs, " + kind.name + rules[0], func(s *strained) {
				s.configure("%s", rules[1])
				s.join(s.many(kind.nodes), nil)
				for range kind.full {
					s.ask("hog", events.Request{Resources: shape(64, 256), Estimate: events.Duration(time.Hour)})
				}
				for g := range 50 {
					r := events.Request{Resources: shape(1, 1), Gang: true, Count: kind.members(s.nodes), Constraints: kind.constraints(s.nodes)}
					r.Resources[events.Memory] += events.Quantity(g) * events.MiB
					s.ask(fmt.Sprint("gang", g%10), r)
				}
				smallRequests(s)
			}})
		}
	}
	return append(all, strain{"50 gangs, nodes join", gangsWhileNodesJoin}, strain{"gang of small members reserves", smallMembersReserve})
}

// gangsWhileNodesJoin has each new node go to a request that passes the gangs.
func gangsWhileNodesJoin(s *strained) {
	s.configure("reserve_after: 0s")
	members := s.many(gangSize)
	for g := range 50 {
		s.ask("ann", events.Request{Resources: shape(1, 1+events.Quantity(g)), Gang: true, Count: members, Constraints: []events.Constraint{limitOn(events.HostAttribute, 1)}})
	}
	s.ask("bob", events.Request{Resources: shape(60, 1), Count: members})
	s.join(members-1, nil)
}

func smallRequests(s *strained) {
	for range 500 {
		s.mustPlace("small", events.Request{Resources: shape(1, 1), Estimate: events.Duration(time.Minute)}, 1)
		if s.IntN(2) == 0 {
			s.completeLast()
		}
	}
}

// smallMembersReserve has a gang that any one node could hold whole, but for its limit.
func smallMembersReserve(s *strained) {
	s.configure("reserve_after: 0s")
	s.join(s.many(benchNodes), nil)
	s.ask("hog", events.Request{Resources: events.Resources{events.CPU: 64 * events.Unit}, Count: s.nodes})
	s.ask("ann", events.Request{Resources: events.Resources{events.CPU: 1}, Gang: true, Count: gangSize, Constraints: []events.Constraint{limitOn("zone", 2000)}})
	s.mustPlace("bob", events.Request{Resources: events.Resources{events.Memory: events.GiB}}, 1)
}

// manyLeaves each have 20,000 requests make a leaf of their own. Then nodes join, and the requests end.
func manyLeaves() (all []strain) {
	for _, kind := range []struct {
		name, template string
		nodes, count   int
	}{
		{"running", "{}", 1000, 1},
		{"waiting", "{capacity: 1%, max: 20%}", 10, 1},
		{"each at its max", "{max: {cpu: 4}}", 2000, 3},
		{"fair", "{capacity: {cpu: 1, memory: 2w}, ordering: fair, user_limit_factor: 100}", 200, 2},
	} {
		all = append(all, strain{"20,000 leaves, " + kind.name, func(s *strained) {
			s.configure("queues: [{name: prod}, {name: t, queues: [{name: staff}], max_leaves: 20000, template: %s}]", kind.template)
			s.join(s.many(kind.nodes), nil)
			var ids []events.RequestID
			for _, leaf := range numbered("t.u", 0, s.many(20_000)) {
				id, _ := s.ask("ann", events.Request{Queue: leaf, Count: kind.count, Resources: shape(2+events.Quantity(s.IntN(2)), 1<<s.IntN(5))})
				ids = append(ids, id)
			}
			s.join(s.many(500), nil)
			for _, i := range s.Perm(len(ids)) {
				s.send("ann", &events.Cancel{Request: ids[i]})
			}
		}})
	}
	return append(all, strain{"20,000 leaves, passed by others", passedWaiters(true)}, strain{"20,000 shapes, passed by others", passedWaiters(false)})
}

// passedWaiters has requests that never fit wait for longer than reserve_after, and others then go past them.
func passedWaiters(ownLeaves bool) func(*strained) {
	return func(s *strained) {
		s.configure("queues: [{name: t, max_leaves: 100000, template: {}}]")
		s.join(s.many(1000), nil)
		leaf := func(i int) string {
			if ownLeaves {
				return fmt.Sprint("t.u", i)
			}
			return "t.all"
		}
		for i := range s.many(10_000) {
			s.ask("ann", events.Request{Queue: leaf(i), Resources: shape(65+events.Quantity(i), 1)})
		}
		s.now += 30_000
		for i := range s.many(10_000) {
			s.mustPlace("bob", events.Request{Queue: leaf(90_000 + i), Resources: shape(1, 1)}, 1)
		}
	}
}

func otherLimits() []strain {
	return []strain{
		{"32 resources, 30 levels", deepAndWide},
		{"1,024 GPUs, spread", manyGPUs(events.PlacementSpread)},
		{"1,024 GPUs, defrag", manyGPUs(events.PlacementDefrag)},
		{"64 constraints wait", constraintsWait},
		{"long config lists", longConfigLists},
		{"long running list", longRunningList},
		{"20,000 partitions", manyPartitions},
		{"1,000 shared partitions", manySharedPartitions},
		{"20,000 users", usersAtTheirLimit},
		{"20,000 shapes in an app", shapesInOneApp("fifo")},
		{"20,000 shapes in a fair app", shapesInOneApp("fair")},
		{"20,000 shapes, strict", strictShapes},
		{"20,000 priorities", priorities},
		{"20,000 attributes limited", limitedAttributes},
		{"100,000 on a reserved node", onOneReservedNode},
		{"100,000 preempted", preemptedInBulk},
		{"10,000 reservations", manyReservations},
	}
}

func deepAndWide(s *strained) {
	const levels = 30 // each takes two of a body's 64
	s.configure("queues: [%s{name: leaf}%s]", strings.Repeat("{name: q, max: 99%, queues: [", levels), strings.Repeat("]}", levels))
	all := func(amount events.Quantity) events.Resources {
		resources := shape(amount, amount)
		for _, name := range numbered("x", 0, events.MaxResourceNames-2) {
			resources[name] = amount * events.Unit
		}
		return resources
	}
	s.join(s.many(1000), func(_ int, h *events.Heartbeat) { h.Resources = all(200) })
	count := s.many(events.MaxCount)
	s.send("ann", &events.Cancel{Request: s.mustPlace("ann", events.Request{Queue: "leaf", Resources: all(1), Count: count}, count)})
}

func manyGPUs(placement events.Placement) func(*strained) {
	return func(s *strained) {
		s.configure("placement: %s", placement)
		s.join(s.many(100), func(_ int, h *events.Heartbeat) {
			h.Resources = shape(10_000, 10_000)
			h.Resources[events.GPU] = 1024 * events.Unit
		})
		for class := range events.Quantity(64) {
			count := s.many(events.MaxCount / 64)
			s.mustPlace("ann", events.Request{Resources: events.Resources{events.CPU: events.Unit, events.GPU: 100 + 7*class}, Count: count}, count)
		}
	}
}

func constraintsWait(s *strained) {
	s.join(s.many(benchNodes), manyAttributes)
	for variant := range s.many(100) {
		s.ask("ann", events.Request{Resources: shape(65, 1), Constraints: manyConstraints(variant)})
	}
	s.wait(20)
}

func longConfigLists(s *strained) {
	users := numbered("u", 0, 10_000)
	config := &events.Config{Admins: users, Groups: events.Map[[]string]{}, Queues: []events.Queue{{Name: "q", Allow: new(slices.Clone([]string(numbered("@g", 0, 10_000))))}}}
	for i, user := range users {
		config.Groups[fmt.Sprint("g", i)] = []string{user}
		config.Mappings = append(config.Mappings, events.Mapping{Group: fmt.Sprint("g", i), Queue: "q"})
	}
	for _, name := range numbered("idle", 0, 10_000) {
		config.Queues = append(config.Queues, events.Queue{Name: name})
	}
	s.send("admin", config)
	s.join(s.many(1000), nil)
	for i := range s.many(20_000) {
		id := s.mustPlace(users[len(users)-1-i%100], events.Request{Resources: shape(1, 1)}, 1)
		s.send(users[len(users)-101], &events.Cancel{Request: id})
	}
}

func longRunningList(s *strained) {
	s.join(1, func(_ int, h *events.Heartbeat) { h.Resources = shape(100_000, 100_000) })
	s.mustPlace("ann", events.Request{Resources: shape(1, 1), Count: 18_000}, 18_000)
	var listed []events.AllocationID
	for _, a := range s.running {
		listed = append(listed, a.id)
	}
	for range s.many(100) {
		s.now += 1000
		s.send(nodeName(0), &events.Heartbeat{Running: listed})
	}
}

func manyPartitions(s *strained) {
	s.configure("queues: [{name: t, max_leaves: 100000, template: {}}]")
	for _, name := range numbered("p", 0, s.many(20_000)) {
		s.ask("ann", events.Request{Queue: "t." + name, Partition: name, Resources: shape(1, 1)})
	}
	s.join(s.many(benchNodes), func(n int, h *events.Heartbeat) { h.Partition = fmt.Sprint("p", n%100) })
}

func manySharedPartitions(s *strained) {
	s.send("admin", &events.Config{SharedPartitions: numbered("p", 0, s.many(1000))})
	s.join(s.many(1000), func(n int, h *events.Heartbeat) { h.Partition = fmt.Sprint("p", n) })
	s.ask("ann", events.Request{Resources: shape(1, 1), Count: s.many(50_000)})
	s.wait(6)
}

func usersAtTheirLimit(s *strained) {
	s.configure("queues: [{name: default, min_user_percent: 0.001}]")
	s.join(s.many(1000), nil)
	for _, user := range numbered("user", 0, s.many(20_000)) {
		s.ask(user, events.Request{Resources: shape(1, 1), Count: 4})
	}
	s.join(s.many(200), nil)
}

func shapesInOneApp(ordering events.Ordering) func(*strained) {
	return func(s *strained) {
		s.configure("queues: [{name: default, ordering: %s}]", ordering)
		for i := range events.Quantity(s.many(20_000)) {
			s.ask("ann", events.Request{App: "job", Resources: events.Resources{events.CPU: 1000 + i}, Prefer: &events.Preference{Hosts: []string{nodeName(int(i))}}})
		}
		s.join(s.many(benchNodes), nil)
	}
}

func strictShapes(s *strained) {
	s.configure("queues: [{name: default, ordering: strict}]")
	s.join(s.many(1000), nil)
	for i := range events.Quantity(s.many(10_000)) {
		s.ask("ann", events.Request{Resources: shape(65+i, 1)})
	}
	for range s.many(10_000) {
		s.mustPlace("bob", events.Request{Resources: shape(1, 1)}, 1)
	}
}

func priorities(s *strained) {
	s.join(s.many(1000), nil)
	id, _ := s.ask("ann", events.Request{Resources: shape(1, 1), Count: events.MaxCount})
	for range s.many(20_000) {
		s.send("ann", &events.Update{Request: id, Priority: new(int(s.Int32()))})
	}
}

// limitedAttributes has each request of an app limit attributes that no other does.
func limitedAttributes(s *strained) {
	s.join(s.many(1000), nil)
	count := s.many(20_000)
	s.mustPlace("ann", events.Request{App: "job", Resources: shape(1, 1), Count: count}, count)
	for i := range s.many(20_000) / 64 {
		r := events.Request{App: "job", Resources: shape(1, 1)}
		for _, attribute := range numbered("a", 64*i, 64) {
			r.Constraints = append(r.Constraints, limitOn(attribute, 1))
		}
		s.ask("ann", r)
	}
	s.mustPlace("ann", events.Request{App: "job", Resources: shape(1, 1), Count: count}, count)
}

func onOneReservedNode(s *strained) {
	s.configure("reserve_after: 0s")
	s.join(1, nil)
	s.ask("hog", events.Request{Resources: shape(1, 1), Estimate: events.Duration(time.Hour)})
	s.ask("ann", events.Request{Resources: shape(64, 1)})
	count := s.many(events.MaxCount)
	s.mustPlace("bob", events.Request{Resources: events.Resources{events.Memory: events.MiB}, Count: count, Estimate: events.Duration(time.Minute)}, count)
}

func preemptedInBulk(s *strained) {
	s.configure("{preemption: {enabled: true, after: 0s, grace: 1s}, queues: [{name: a}, {name: b, capacity: 9w}]}")
	s.join(s.many(benchNodes), nil)
	s.ask("hog", events.Request{Queue: "a", Resources: shape(4, 16), Count: 16 * s.nodes})
	s.ask("ann", events.Request{Queue: "b", Resources: shape(64, 256), Count: s.many(gangSize), Gang: true})
	s.ask("ann", events.Request{Queue: "b", Resources: shape(1, 1), Count: s.many(events.MaxCount), Constraints: hostIn(s.someHosts())})
	s.wait(10)
}

func manyReservations(s *strained) {
	s.configure("{reserve_after: 0s, queues: [{name: t, max_leaves: 100000, template: {}}]}")
	s.join(s.many(1000), nil)
	s.ask("hog", events.Request{Queue: "t.hog", Resources: shape(32, 1), Count: s.nodes})
	for _, leaf := range numbered("t.u", 0, s.many(10_000)) {
		s.ask("ann", events.Request{Queue: leaf, Resources: shape(64, 1)})
	}
	for range s.many(2000) {
		s.mustPlace("bob", events.Request{Queue: "t.z", Resources: events.Resources{events.Memory: events.GiB}}, 1)
	}
}
