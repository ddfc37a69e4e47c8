package checker

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/allot/allot/events"
)

type account struct{ queue, partition string }

func (c *Checker) configure(config *events.Config) error {
	if config == nil {
		return errors.New("it has no config")
	}
	c.setConfig(config)
	for _, r := range c.requests {
		if !c.isLeaf(r.Queue) {
			return fmt.Errorf("%s holds work, and is no longer a leaf", r.Queue)
		}
	}
	return nil
}

func (c *Checker) setConfig(config *events.Config) {
	c.config, c.queues = config.WithDefaults(), map[string]*events.Queue{}
	c.index(events.RootQueue, c.config.Queues)
	c.madeLeaves = map[string]int{}
	for leaf := range c.busyLeaves {
		if c.queues[leaf] == nil {
			c.madeLeaves[parentOf(leaf)]++
		}
	}
}

func parentOf(path string) string { return path[:max(0, strings.LastIndexByte(path, '.'))] }

func (c *Checker) index(parent string, queues []events.Queue) {
	for i := range queues {
		path := parent + "." + queues[i].Name
		c.queues[path] = &queues[i]
		c.index(path, queues[i].Queues)
	}
}

// queue returns a queue's own config, or its parent's template, or nil.
func (c *Checker) queue(path string) *events.Queue {
	if parent := c.queues[parentOf(path)]; c.queues[path] == nil && parent != nil {
		return parent.Template
	}
	return c.queues[path]
}

func (c *Checker) isLeaf(path string) bool {
	q := c.queue(path)
	return q != nil && len(q.Queues) == 0 && q.Template == nil
}

// lineage returns the paths from a child of root down to a leaf.
func lineage(leaf string) (paths []string) {
	for i := len(events.RootQueue) + 1; i < len(leaf); i++ {
		if leaf[i] == '.' {
			paths = append(paths, leaf[:i])
		}
	}
	return append(paths, leaf)
}

// inherited returns a key's value in the nearest queue that sets it, searching from a leaf upwards.
func inherited[T comparable](c *Checker, leaf string, key func(*events.Queue) T) (value T) {
	for _, path := range lineage(leaf) {
		value = cmp.Or(key(c.queue(path)), value)
	}
	return value
}

// maxUnder returns a queue's max of a resource on a partition, given its parent's.
func maxUnder(parent events.Quantity, q *events.Queue, partition, name string) events.Quantity {
	share := q.Max
	if partition != events.DefaultPartition {
		share = q.OnPartition[partition].Max
	}
	if share == nil {
		return parent
	}
	switch portion, given := share.Of(name); {
	case !given:
		return parent
	case portion.Basis == events.Absolute:
		return min(parent, portion.Number.Quantity(name))
	default:
		return scale(parent, events.Quantity(portion.Number.Millionths()), hundredPercent)
	}
}

// scale returns x*num/den rounded down, or 0 if den is 0.
func scale(x, num, den events.Quantity) events.Quantity {
	if den == 0 {
		return 0
	}
	product := new(big.Int).Mul(big.NewInt(int64(x)), big.NewInt(int64(num)))
	return events.Quantity(product.Quo(product, big.NewInt(int64(den))).Int64())
}

// total returns how much of a resource a partition shares out. Rules 1 counted all of a node in maintenance.
func (c *Checker) total(partition, name string) events.Quantity {
	if c.firstRules {
		return c.installed[partition][name]
	}
	return c.installed[partition][name] - c.idle[partition][name]
}

// checkMaxes says which max one more allocation of a request would exceed. A max that equals the whole
// partition is ignored: after a node shrinks, a queue can be over it while other nodes still have room.
func (c *Checker) checkMaxes(r *request, partition string) error {
	for _, name := range r.Resources.Names() {
		if path, most := c.firstMaxPassed(r.Queue, partition, name, r.Resources[name], c.total(partition, name)); path != "" && c.blocks(name) {
			return fmt.Errorf("it takes %s past its max of %s %s on %s", path, most.Text(name), name, partition)
		}
	}
	return nil
}

// firstMaxPassed returns the queue nearest to the root whose max lacks the headroom for an ask. It ignores maxes of ignoreFrom or more.
func (c *Checker) firstMaxPassed(leaf, partition, name string, ask, ignoreFrom events.Quantity) (string, events.Quantity) {
	most := c.total(partition, name)
	for _, path := range lineage(leaf) {
		most = maxUnder(most, c.queue(path), partition, name)
		if most < ignoreFrom && ask > most-c.used[account{path, partition}][name] {
			return path, most
		}
	}
	return "", 0
}

// checkApps checks max_running_apps. A request that gave up its held room in this step is exempt, since its app already counted as running.
func (c *Checker) checkApps(r *request) error {
	if r.heldIn == c.previous.Cause {
		return nil
	}
	return c.checkAppCounts(r)
}

func (c *Checker) checkAppCounts(r *request) error {
	for _, path := range lineage(r.Queue) {
		if most := c.queue(path).MaxRunningApps; most != nil && !r.app.started() && c.runningApps[path] >= *most {
			return fmt.Errorf("it takes %s past its max_running_apps of %d", path, *most)
		}
	}
	return nil
}
