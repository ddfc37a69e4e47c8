package checker

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/test/workload"
)

var seeds = flag.Uint64("seeds", 32, "how many random logs the allocator is checked on")

// thorough also checks, after each step, that all work that should stop has been warned, and that no waiting request could be placed.
// That costs a pass over the nodes for each waiting request, which is too much for an audit.
type thorough struct {
	*Checker
	pacedTo events.Time // the latest of any user
	// owed is a kept_off that this step must still decide.
	owed *events.KeptOff
}

func (c *thorough) Check(d events.Decision) error {
	switch f := d.Fact.(type) {
	case *events.Updated:
		c.pacedTo = max(c.pacedTo, f.PacedTo)
	case *events.Finished:
		c.pacedTo = max(c.pacedTo, f.PacedTo)
	case *events.Allocated:
		c.pacedTo = max(c.pacedTo, f.PacedTo)
	}
	if err := c.checkKeepsOff(d); err != nil {
		return fmt.Errorf("decision %d (%s): %w", d.N, d.Fact.Kind(), err)
	}
	if err := c.Checker.Check(d); err != nil || !d.Last || d.Fact.Kind() == events.KindRejected {
		return err
	}
	if err := cmp.Or(c.checkAllAreWarned(), c.checkAllTurnsGoOn(), c.checkNothingIdles()); err != nil {
		return fmt.Errorf("decision %d (%s): %w", d.N, d.Fact.Kind(), err)
	}
	return nil
}

func TestTheAllocatorLeavesNothingUndone(t *testing.T) {
	for seed := uint64(1); seed <= *seeds; seed++ {
		a, c := allocator.New(), &thorough{Checker: New()}
		workload.Generate(seed, func(in events.Input) []events.Decision {
			decisions := a.Step(in)
			for _, d := range decisions {
				if err := c.Check(d); err != nil {
					t.Fatalf("seed %d: %v. If a new rule stops the request, surelyFits must know of it", seed, err)
				}
			}
			return decisions
		})
	}
}

// checkKeepsOff sees a decision before the books do. An audit cannot ask for these decisions, since a step that was cut short may lack them.
func (c *thorough) checkKeepsOff(d events.Decision) error {
	switch f := d.Fact.(type) {
	case *events.KeptOff:
		if c.owed != nil && c.owed.Request == f.Request && c.owed.Node == f.Node {
			c.owed = nil
		}
	case *events.Allocated:
		if r := c.requests[f.Request]; r != nil && r.missing() > 1 && r.mishaps[f.Node] != nil && r.mishaps[f.Node].KeptOff > 0 && r.mishaps[f.Node].Until <= d.Time &&
			!c.hasLastedSinceStrike(r, c.nodes[f.Node]) {
			c.owed = cmp.Or(c.owed, &events.KeptOff{Request: f.Request, Node: f.Node})
		}
	case *events.Released:
		if r := c.requests[f.Request]; f.Strikes >= strikesToKeepOff && r.missing() > 0 && len(r.mishaps) == 1 && r.mishapOn(f.Node).Until <= d.Time && c.surelyHasOtherNodes(r, nil) {
			c.owed = cmp.Or(c.owed, &events.KeptOff{Request: f.Request, Node: f.Node})
		}
	}
	if c.owed != nil && d.Last {
		return fmt.Errorf("%s should have been kept off %s", c.owed.Request, c.owed.Node)
	}
	return nil
}

// checkAllAreWarned looks for work that a drain or a max_run should have told to stop.
func (c *Checker) checkAllAreWarned() error {
	for id, a := range c.allocations {
		if a.stopping == "" && (a.isDrained() || c.hasOverrun(a)) {
			return fmt.Errorf("%s is on a draining node or past its max_run, and has not been told to stop", id)
		}
	}
	return nil
}

// checkAllTurnsGoOn looks for a turn that is spent, in a request that the step has not touched.
func (c *Checker) checkAllTurnsGoOn() (err error) {
	for _, r := range c.requests {
		err = cmp.Or(err, c.checkTurnGoesOn(r))
	}
	return err
}

// checkNothingIdles looks for a waiting request that some node could certainly take. Where a rule is subtle, it assumes that the allocator is right.
func (c *thorough) checkNothingIdles() error {
	nodes := slices.SortedFunc(maps.Values(c.nodes), func(x, y *node) int { return cmp.Compare(x.Node, y.Node) })
	waitsAhead := map[account]bool{}
	for _, r := range c.waiting() {
		if r.MaxWait != nil && r.waitingSince.Add(*r.MaxWait) <= c.now() {
			return fmt.Errorf("%s waits past its max_wait", r.Request)
		}
		if r.wanted() == 0 {
			continue
		}
		stopped := waitsAhead[r.account()] && c.isStrict(r.Queue) || c.checkAppCounts(r) != nil || r.Count > 1 && c.mayBePaced()
		waitsAhead[r.account()] = true
		if stopped {
			continue
		}
		if places := c.surePlaces(r, nodes); places != nil {
			return fmt.Errorf("%s is left waiting, and could be placed on %s", r.Request, strings.Join(places, ", "))
		}
	}
	return nil
}

// mayBePaced reports whether the grant rate may be delaying some user. Each user may run 20 seconds ahead of that rate.
func (c *thorough) mayBePaced() bool { return c.pacedTo > c.now()+20_000 }

// waiting returns the requests that wait and are not blocked, in the order of a strict leaf.
func (c *Checker) waiting() []*request {
	waiting := slices.DeleteFunc(slices.Collect(maps.Values(c.requests)), func(r *request) bool { return r.pending() == 0 || r.Blocked })
	slices.SortFunc(waiting, func(x, y *request) int {
		return cmp.Or(cmp.Compare(y.Priority, x.Priority), cmp.Compare(x.app.born, y.app.born), cmp.Compare(x.born, y.born))
	})
	return waiting
}

func (c *Checker) isStrict(leaf string) bool {
	return inherited(c, leaf, func(q *events.Queue) events.Ordering { return q.Ordering }) == events.OrderingStrict
}

// surePlaces returns nodes of one partition that could certainly start the request, or nil. To stay
// simple, it gives each member of a gang its own node, and returns nil for a gang with a limit or a same constraint.
func (c *Checker) surePlaces(r *request, nodes []*node) []string {
	if r.unit() > 1 && slices.ContainsFunc(r.Constraints, func(rule events.Constraint) bool { return rule.Limit > 0 || rule.Same }) {
		return nil
	}
	places := map[string][]string{}
	for _, n := range nodes {
		if !c.surelyFits(r, n) {
			continue
		}
		places[n.Partition] = append(places[n.Partition], n.Node)
		if len(places[n.Partition]) == r.unit() {
			return places[n.Partition]
		}
	}
	return nil
}

// reservedByOthers sums what other requests have claimed of a resource on a partition, whether or not those claims bind r.
func (c *Checker) reservedByOthers(r *request, partition, name string) (sum events.Quantity) {
	for _, other := range c.requests {
		if other != r {
			sum += other.Resources[name] * events.Quantity(other.claimed[partition])
		}
	}
	return sum
}

// fitsBesideClaims reports whether a request would fit on a node even if all others' claims there were in use now.
// It gives up on GPUs, where the choice of devices matters.
func fitsBesideClaims(r *request, n *node) bool {
	claimed := events.Resources{}
	for v, members := range n.claims {
		if v.owner != r {
			add(claimed, v.owner.Resources, events.Quantity(members))
		}
	}
	return !slices.ContainsFunc(claimed.Names(), func(name string) bool {
		return r.Resources[name] > 0 && (name == events.GPU || r.Resources[name] > n.Resources[name]-n.used[name]-claimed[name])
	})
}

func (c *Checker) surelyFits(r *request, n *node) bool {
	return fitsBesideClaims(r, n) && c.checkNode(r, n) == nil && n.hasDevicesFor(r.Resources[events.GPU]) &&
		!c.mayAvoid(r, n) && !c.mayBeInTheWay(r, n) && !c.mayDecline(r, n) && c.hasAccess(r.Queue, n.Partition) && c.surelyUnderMaxes(r, n.Partition) && !c.mayMeetUserLimit(r, n.Partition)
}

func (n *node) hasDevicesFor(ask events.Quantity) bool {
	wanted := devicesFor(ask)
	for device := range devicesFor(n.Resources[events.GPU]) {
		if n.deviceTakes(device, ask) && !n.deviceIsOutOfService(device) {
			wanted--
		}
	}
	return wanted <= 0
}

// mayAvoid reports whether a request may fail the check failed_here.
func (c *Checker) mayAvoid(r *request, n *node) bool {
	if r.forgetful {
		return true
	}
	failedHere := r.putBack.Len() > 0
	for t := range r.candidates() {
		failedHere = failedHere && t.avoids(n, c.now())
	}
	return (failedHere || c.isKeptOff(r, n)) && c.mayHaveOtherNode(r, n)
}

// mayBeInTheWay reports whether a window or a booking may keep a request off a node. The checker does not follow past runs, so any may be the longest.
func (c *Checker) mayBeInTheWay(r *request, n *node) bool {
	const century = events.Duration(100 * 365 * 24 * time.Hour)
	longest := century
	if r.Estimate > 0 {
		longest = max(r.Estimate, r.leastRun)
	}
	asIfUncleared := &request{Accepted: r.Accepted, app: r.app}
	return c.checkGoneInTime(asIfUncleared, n, longest) != nil
}

// mayDecline reports whether borrow_wait or locality_wait may keep a request off a node.
func (c *Checker) mayDecline(r *request, n *node) bool {
	within := func(wait events.Duration) bool { return c.now() < r.waitingSince.Add(wait) }
	return n.Partition != r.Partition && within(*c.config.BorrowWait) ||
		r.Prefer != nil && !slices.Contains(r.Prefer.Hosts, n.Node) && within(2**c.config.LocalityWait)
}

// surelyUnderMaxes errs toward false: under either calculator, a request for no memory must also be under the max of cpu.
func (c *Checker) surelyUnderMaxes(r *request, partition string) bool {
	names := r.Resources.Names()
	if !c.blocks(events.CPU) && r.Resources[events.Memory] > 0 {
		names = slices.DeleteFunc(names, func(name string) bool { return name == events.CPU })
	}
	return !slices.ContainsFunc(names, func(name string) bool {
		ask := r.Resources[name]*events.Quantity(r.unit()) + c.reservedByOthers(r, partition, name)
		path, _ := c.firstMaxPassed(r.Queue, partition, name, ask, math.MaxInt64)
		return path != ""
	})
}

// mayMeetUserLimit is false only if there is no limit, or the user has nothing that counts against it.
func (c *Checker) mayMeetUserLimit(r *request, partition string) bool {
	limited := slices.ContainsFunc(lineage(r.Queue), func(path string) bool {
		return c.queue(path).MinUserPercent != nil || c.queue(path).UserLimitFactor != nil
	})
	if !limited {
		return false
	}
	for _, a := range c.allocations {
		if a.request.Queue == r.Queue && a.request.app.user == r.app.user && a.node.Partition == partition {
			return true
		}
	}
	return false
}
