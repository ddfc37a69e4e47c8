package preempt

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
)

// spareSteps is how many steps a cover may take to improve on its first, greedy choice.
const spareSteps = 256

// cover is a bounded search for the set of victims that makes up a shortage with the least loss.
type cover struct {
	*draft
	missing func() resource.Vector
	want    *rules.Want

	candidates []*victim
	// rest has what each candidate and those after it would free.
	rest  []resource.Vector
	steps int
	// unsure is true if another order of the candidates might do better. Refused is true if the request had no right to one.
	unsure, refused bool

	chosen, best []*victim
	least        int64
}

// cover adds to an offer the victims that make up a shortage, and takes them. It reports whether it could.
func (d *draft) cover(o *offer, victims *victimOrders, missing func() resource.Vector) bool {
	lacking := missing()
	if lacking.IsZero() {
		return true
	}
	c := cover{draft: d, missing: missing, want: d.want(lacking), least: resource.Unlimited}
	c.searchAmong(victims.cheapestFirst(), c.breakTie)
	if c.unsure {
		c.searchAmong(victims.smallestFirst(&d.s.PartitionOf(d.r).Total, &lacking), nil)
	}
	if c.unsure || c.refused {
		c.searchNearestFirst(victims.cheapestFirst())
	}
	for _, v := range c.best {
		d.setGone(v, true)
		o.takings = append(o.takings, taking{v, c.want})
	}
	return c.best != nil
}

// searchNearestFirst begins with the victims inside the request's own branch, which may bring that within its guarantee.
func (c *cover) searchNearestFirst(victims []*victim) {
	nearer := func(a, b *victim) int { return c.nearness(b) - c.nearness(a) }
	if slices.ContainsFunc(c.candidates, func(v *victim) bool { return nearer(v, c.candidates[0]) != 0 }) {
		c.searchAmong(victims, nearer)
	}
}

// breakTie reorders only victims that have the same loss.
func (c *cover) breakTie(a, b *victim) int {
	if a.loss != b.loss || a.trusted {
		return cheaper(a, b)
	}
	return cmp.Compare(c.rankOf(a), c.rankOf(b))
}

// searchAmong tries some victims in their order, or as a comparison reorders them.
func (c *cover) searchAmong(victims []*victim, reorder func(a, b *victim) int) {
	c.Work += len(victims) / 2
	c.candidates = c.candidates[:0]
	for _, v := range victims {
		if v.ask.Overlaps(&c.want.Lacking) && c.mightTake(v) && !c.warned[v.first] {
			c.candidates = append(c.candidates, v)
		}
	}
	if reorder != nil {
		slices.SortStableFunc(c.candidates, reorder)
	}
	c.rest = make([]resource.Vector, len(c.candidates)+1)
	for i, v := range slices.Backward(c.candidates) {
		c.rest[i] = c.rest[i+1].Plus(v.ask, v.here)
	}
	c.steps = len(c.candidates) + spareSteps
	c.extend(0, 0)
	c.unsure = c.unsure || c.steps <= 0
}

// extend tries each candidate from an index on as the next victim.
func (c *cover) extend(from int, loss int64) {
	missing := c.missing()
	if missing.IsZero() {
		c.best, c.least = slices.Clone(c.chosen), loss
		return
	}
	var tried []*victim
	for i := from; i < len(c.candidates) && c.steps > 0 && new(missing.Beyond(&c.rest[i])).IsZero(); i++ {
		v := c.candidates[i]
		c.steps--
		if resource.Sum(loss, v.loss) >= c.least || !v.ask.Overlaps(&missing) || slices.ContainsFunc(tried, func(t *victim) bool { return c.alike(t, v) }) {
			continue
		}
		if !c.mayTake(v, c.want) {
			c.unsure, c.refused = c.unsure || len(c.chosen) > 0, true
			continue
		}
		tried, c.chosen = append(tried, v), append(c.chosen, v)
		c.setGone(v, true)
		c.extend(i+1, resource.Sum(loss, v.loss))
		c.setGone(v, false)
		c.chosen = c.chosen[:len(c.chosen)-1]
	}
}

// alike reports whether two victims would free the same room, from the same queue. The dearer is then no use in place of the cheaper.
func (c *cover) alike(a, b *victim) bool {
	if a.gang || b.gang || a.leaf != b.leaf || !a.ask.Equal(b.ask) {
		return false
	}
	return a.ask.At(resource.GPU)%resource.WholeDevice == 0 || slices.Equal(c.s.Allocation(a.first).GPUs, c.s.Allocation(b.first).GPUs)
}
