package checker

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/allot/allot/events"
)

// checkNothingIdles looks for a request that waits though a node surely could
// take it. Where a rule is subtle, it gives the allocator the benefit of the doubt.
func (c *Checker) checkNothingIdles() error {
	nodes := slices.SortedFunc(maps.Values(c.nodes), func(x, y *node) int { return cmp.Compare(x.Node, y.Node) })
	waitsAhead := map[account]bool{}
	for _, r := range c.waiting() {
		if r.MaxWait != nil && r.waitingSince.Add(*r.MaxWait) <= c.now() {
			return fmt.Errorf("%s waits past its max_wait", r.Request)
		}
		line := account{r.Queue, r.Partition}
		held := waitsAhead[line] && c.isStrict(r.Queue) || c.checkApps(r) != nil
		if waitsAhead[line] = true; held {
			continue
		}
		for _, n := range nodes {
			if c.surelyFits(r, n) {
				return fmt.Errorf("%s is left waiting, and could be placed on %s", r.Request, n.Node)
			}
		}
	}
	return nil
}

// waiting returns the requests that wait, in the order of a strict leaf.
func (c *Checker) waiting() []*request {
	waiting := slices.DeleteFunc(slices.Collect(maps.Values(c.requests)), func(r *request) bool { return r.pending() == 0 })
	slices.SortFunc(waiting, func(x, y *request) int {
		return cmp.Or(cmp.Compare(y.Priority, x.Priority), cmp.Compare(x.app.born, y.app.born), cmp.Compare(x.born, y.born))
	})
	return waiting
}

func (c *Checker) isStrict(leaf string) bool {
	var ordering events.Ordering
	for _, path := range lineage(leaf) {
		ordering = cmp.Or(c.queue(path).Ordering, ordering)
	}
	return ordering == events.OrderingStrict
}

func (c *Checker) surelyFits(r *request, n *node) bool {
	return c.checkNode(r, n) == nil && n.hasDevicesFor(r.Resources[events.GPU]) && !c.mayDecline(r, n) &&
		c.hasAccess(r, n.Partition) && c.surelyUnderMaxes(r, n.Partition) && !c.mayMeetUserLimit(r, n.Partition)
}

func (n *node) hasDevicesFor(ask events.Quantity) bool {
	wanted := devicesFor(ask)
	for device := range devicesFor(n.Resources[events.GPU]) {
		if n.deviceTakes(device, ask) {
			wanted--
		}
	}
	return wanted <= 0
}

// mayDecline reports whether a soft wait may keep a request from a node.
func (c *Checker) mayDecline(r *request, n *node) bool {
	within := func(wait events.Duration) bool { return c.now() < r.waitingSince.Add(wait) }
	return n.Partition != r.Partition && within(*c.config.BorrowWait) ||
		r.Prefer != nil && !slices.Contains(r.Prefer.Hosts, n.Node) && within(2**c.config.LocalityWait)
}

// hasAccess is false where a new config has taken away the access that a request had.
func (c *Checker) hasAccess(r *request, partition string) bool {
	named := &[]string{"*"}
	for _, path := range lineage(r.Queue) {
		named = cmp.Or(c.queue(path).Partitions, named)
	}
	return slices.Contains(*named, "*") ||
		slices.Contains(slices.Concat(*named, c.config.SharedPartitions, []string{events.DefaultPartition}), partition)
}

// surelyUnderMaxes holds an ask of no memory to the max of cpu under either calculator, as a max of 0 would.
func (c *Checker) surelyUnderMaxes(r *request, partition string) bool {
	names := r.Resources.Names()
	if !c.blocks(events.CPU) && r.Resources[events.Memory] > 0 {
		names = slices.DeleteFunc(names, func(name string) bool { return name == events.CPU })
	}
	return !slices.ContainsFunc(names, func(name string) bool {
		path, _ := c.firstMaxPassed(r, partition, name, math.MaxInt64)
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
