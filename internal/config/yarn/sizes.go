package yarn

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
)

// bound is the least or the most that any container may be.
type bound struct {
	name string
	// defaults is what YARN takes if the keys are unset, and effect says what an amount does.
	megabytes, vcores int
	effect            string
}

var (
	minimum = bound{"minimum", 1024, 1, "min_allocation rounds each ask up to a multiple of %s %s"}
	maximum = bound{"maximum", 8192, 4, "max_allocation rejects an ask of more than %s %s, in each queue that sets no limit of its own"}
)

// clusterAllocation reads the minimum or maximum size of a container. YARN's defaults apply only if
// there is a site file, since a missing one may have overridden them.
func (im *importer) clusterAllocation(b bound) events.Resources {
	size, key := events.Resources{}, "yarn.scheduler."+b.name+"-allocation"
	im.setBound(size, b, events.Memory, im.get(key+"-mb"))
	im.setBound(size, b, events.CPU, im.get(key+"-vcores"))
	const types = "yarn.resource-types."
	for _, p := range im.under(types) {
		if name, found := strings.CutSuffix(p.Name[len(types):], "."+b.name+"-allocation"); found {
			im.setBound(size, b, resourceName(name), im.get(p.Name))
		}
	}
	fill := func(resource, key string, value int, unit events.Quantity) {
		if _, set := size[resource]; !set && im.hasSite && im.heeds(b, resource) {
			size[resource] = events.Quantity(value) * unit
			im.assume(nil, key, strconv.Itoa(value), fmt.Sprintf(b.effect, size[resource].Text(resource), resource))
		}
	}
	fill(events.Memory, key+"-mb", b.megabytes, events.MiB)
	fill(events.CPU, key+"-vcores", b.vcores, events.Unit)
	return size
}

// heeds reports whether YARN applies a bound to a resource. The memory-only calculator
// rounds nothing but memory, though an ask is checked against every maximum before that.
func (im *importer) heeds(b bound, resource string) bool {
	return b == maximum || resource == events.Memory || im.calculator != events.CalculatorMemory
}

func (im *importer) setBound(size events.Resources, b bound, resource string, p *property) {
	if im.heeds(b, resource) {
		im.setAmount(size, resource, p)
	} else if p != nil {
		im.note(noEffect, "in YARN too, the memory-only calculator rounds up nothing but memory", p.Subject)
	}
}

// noteUncounted notes a capacity or a maximum capacity in a resource that the memory-only calculator does not count.
func (im *importer) noteUncounted(p *property, resource string) {
	switch {
	case im.calculator != events.CalculatorMemory || resource == events.Memory:
	case resource == events.CPU:
		im.note(noEffect, "in YARN too, the memory-only calculator ignores the vcores of these; they are kept for calculator: dominant", p.Subject)
	default:
		im.note(lenient, "YARN knows only memory and vcores under the memory-only calculator; other resources are shared out as written", p.Subject)
	}
}
