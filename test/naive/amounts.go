package naive

import (
	"cmp"
	"maps"
	"math/bits"

	"github.com/allot/allot/events"
)

type amount = events.Quantity

const (
	endless        amount = 1 << 62
	million        amount = 1_000_000
	hundredPercent        = 100 * million
)

func millionths(n events.Number) amount { return amount(n.Millionths()) }

// floor returns x*num/den rounded down, and at most endless. Dividing by 0 gives 0.
func floor(x, num, den amount) amount { return scale(x, num, 0, den) }

// ceil is like floor, and rounds up.
func ceil(x, num, den amount) amount { return scale(x, num, den-1, den) }

func scale(x, num, plus, den amount) amount {
	if den == 0 {
		return 0
	}
	high, low := bits.Mul64(uint64(x), uint64(num))
	low, carry := bits.Add64(low, uint64(plus), 0)
	if high+carry >= uint64(den) {
		return endless
	}
	quotient, _ := bits.Div64(high+carry, low, uint64(den))
	return amount(min(quotient, uint64(endless)))
}

func roundDown(x, step amount) amount { return x - x%max(step, 1) }
func roundUp(x, step amount) amount   { return roundDown(x+max(step, 1)-1, step) }

// ratio is a fraction whose den is above 0.
type ratio struct{ num, den amount }

func (r ratio) compare(other ratio) int {
	high, low := bits.Mul64(uint64(r.num), uint64(other.den))
	otherHigh, otherLow := bits.Mul64(uint64(other.num), uint64(r.den))
	return cmp.Or(cmp.Compare(high, otherHigh), cmp.Compare(low, otherLow))
}

func used(allocations []*allocation) events.Resources {
	sum := events.Resources{}
	for _, x := range allocations {
		for name, ask := range x.Resources {
			sum[name] += ask
		}
	}
	return sum
}

// plus returns a sum with so many times some resources added.
func plus(sum, more events.Resources, times int) events.Resources {
	sum = maps.Clone(sum)
	for name, each := range more {
		sum[name] += each * amount(times)
	}
	return sum
}

func usedOf(allocations []*allocation, name string) (sum amount) {
	for _, x := range allocations {
		sum += x.Resources[name]
	}
	return sum
}

func capacity(nodes []*node) events.Resources {
	sum := events.Resources{}
	for _, n := range nodes {
		for name, has := range n.Resources {
			sum[name] += has
		}
	}
	return sum
}

// dominant returns the resource of which part has the largest share of whole, the first by name, and that share.
func (a *Allocator) dominant(part, whole events.Resources) (found string, largest ratio) {
	largest = ratio{0, 1}
	for name, all := range whole {
		if all == 0 || a.config.Calculator == events.CalculatorMemory && name != events.Memory {
			continue
		}
		share := ratio{part[name], all}
		if order := share.compare(largest); found == "" || order > 0 || order == 0 && name < found {
			found, largest = name, share
		}
	}
	return found, largest
}

// largestShare is like share, and counts every resource whatever the calculator.
func largestShare(part, whole events.Resources) ratio {
	largest := ratio{0, 1}
	for _, name := range positive(whole) {
		if share := (ratio{part[name], whole[name]}); share.compare(largest) > 0 {
			largest = share
		}
	}
	return largest
}

func positive(resources events.Resources) []string {
	return filter(resources.Names(), func(name string) bool { return resources[name] > 0 })
}

func (a *Allocator) share(part, whole events.Resources) ratio {
	_, share := a.dominant(part, whole)
	return share
}

// blocks reports whether a lack of a resource can stop anything.
func (a *Allocator) blocks(name string) bool {
	return name != events.CPU || a.config.Calculator != events.CalculatorMemory
}
