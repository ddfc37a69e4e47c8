package text

import (
	"fmt"
	"strings"

	"github.com/allot/allot/events"
)

// Demand is the table of waiting work. Waits are measured up to now.
func Demand(demand []events.Demand, now events.Time) string {
	rows := [][]string{{"PARTITION", "PENDING", "REQUESTS", "WAITED", "MORE NODES HELP", "ASKS", "CONSTRAINTS"}}
	for _, d := range demand {
		help := Pick(d.MoreNodesHelp, "yes", "no")
		if d.MoreNodesHelp && d.Helped < d.Pending {
			help = Number(d.Helped) + " of them"
		}
		asks := Resources(d.Resources) + Pick(d.LargestGang > 1, ", in gangs of up to "+Number(d.LargestGang), "")
		rows = append(rows, []string{d.Partition, Number(d.Pending), Number(d.Requests), span(d.WaitingSince, now), help, asks, demandRules(d)})
	}
	return Table(rows)
}

func demandRules(d events.Demand) string {
	rules := constraintRules(d.Constraints)
	for _, c := range d.Constraints {
		if c.Limit > 0 {
			rules = append(rules, fmt.Sprintf("at most %d for each %s", c.Limit, c.Attribute))
		}
	}
	return strings.Join(rules, "; ")
}
