package naive

import (
	"fmt"
	"maps"
	"slices"

	"github.com/allot/allot/events"
)

// class is the GPU requests that ask for the same devices under the same constraints.
type class struct {
	constraints         []events.Constraint
	gpu, cpu, memoryMiB amount // of the mean request
	price               amount
}

// nodeConstraints leaves out those that are about other allocations.
func (r *request) nodeConstraints() []events.Constraint {
	return filter(r.Constraints, func(c events.Constraint) bool { return c.Limit == 0 && !c.Same })
}

func (r *request) className() string {
	var rules []string
	for _, c := range r.nodeConstraints() {
		rules = append(rules, fmt.Sprint(c.Attribute, distinct(c.In), distinct(c.NotIn), c.Exists != nil, c.Exists != nil && *c.Exists))
	}
	return fmt.Sprint(r.Resources[events.GPU], distinct(rules))
}

// classes sorts all GPU requests so far into the first 64 classes to come up.
func (a *Allocator) classes() (classes [][]*request) {
	for _, r := range filter(a.seen, func(r *request) bool { return r.Resources[events.GPU] > 0 }) {
		if i := slices.IndexFunc(classes, func(c []*request) bool { return c[0].className() == r.className() }); i >= 0 {
			classes[i] = append(classes[i], r)
		} else if len(classes) < 64 {
			classes = append(classes, []*request{r})
		}
	}
	return classes
}

func (a *Allocator) reprice() {
	classes := a.classes()
	if a.config.Placement != "" && a.config.Placement != events.PlacementDefrag || len(classes) == 0 {
		return
	}
	a.prices = nil
	priced := &events.Priced{}
	for _, requests := range classes {
		c := a.price(requests)
		mean := events.Resources{events.GPU: c.gpu, events.CPU: c.cpu, events.Memory: c.memoryMiB * events.MiB}
		maps.DeleteFunc(mean, func(_ string, ask amount) bool { return ask == 0 })
		a.prices, priced.Classes = append(a.prices, c), append(priced.Classes, events.ClassPrice{Mean: mean, Price: int64(c.price)})
	}
	a.emit(priced)
}

func (a *Allocator) price(requests []*request) class {
	c, count := class{constraints: requests[0].nodeConstraints(), gpu: requests[0].Resources[events.GPU]}, amount(len(requests))
	for _, r := range requests {
		c.cpu, c.memoryMiB = c.cpu+r.Resources[events.CPU], c.memoryMiB+r.Resources[events.Memory]/events.MiB
	}
	c.cpu, c.memoryMiB = c.cpu/count, c.memoryMiB/count
	room := 32 * events.Unit
	for _, n := range a.liveNodes() {
		if !n.isOutOfService() {
			room += a.roomFor(c, n)
		}
	}
	c.price = count << 32 / room
	return c
}

// roomFor is the free GPU that a class can use on a node, and again as much of that as cpu and memory back.
func (a *Allocator) roomFor(c class, n *node) amount {
	var usable amount
	for _, free := range n.freeOnDevices() {
		if free >= min(c.gpu, events.Unit) {
			usable += free
		}
	}
	if usable < c.gpu || slices.ContainsFunc(c.constraints, n.breaks) {
		return 0
	}
	if c.gpu > events.Unit {
		usable = roundDown(usable, c.gpu)
	}
	backed := usable
	if c.cpu > 0 && a.blocks(events.CPU) {
		backed = min(backed, n.room(events.CPU)*c.gpu/c.cpu)
	}
	if c.memoryMiB > 0 {
		backed = min(backed, n.room(events.Memory)/events.MiB*c.gpu/c.memoryMiB)
	}
	if backed < c.gpu {
		return 0 // the mean request does not fit
	}
	return usable + backed
}

func (a *Allocator) worth(n *node) (sum amount) {
	for _, c := range a.prices {
		sum += a.roomFor(c, n) * c.price
	}
	return sum
}

// cheapestDevices returns those on which a request takes the least worth from a node, the tightest of equals, and how much that is.
func (a *Allocator) cheapestDevices(r *request, n *node) (gpus []int, loss amount) {
	lossOn := func(gpus []int) amount { return a.worth(n) - a.worth(n.with(&allocation{request: r, gpus: gpus})) }
	ask := r.Resources[events.GPU]
	gpus = n.tightest(ask)
	if loss = lossOn(gpus); ask%events.Unit != 0 {
		for _, device := range n.devicesFitting(ask) {
			if less := lossOn([]int{device}); less < loss {
				gpus, loss = []int{device}, less
			}
		}
	}
	return gpus, loss
}

// stranding returns what defrag ranks a node by: the worth that a request takes from it, and then its free GPU.
func (a *Allocator) stranding(r *request, n *node) []amount {
	var free amount
	for _, left := range n.freeOnDevices() {
		free += left
	}
	_, loss := a.cheapestDevices(r, n)
	return []amount{loss, free}
}
