package text

import (
	"fmt"
	"strings"

	"github.com/allot/allot/events"
)

// Demand is the table of waiting work. Waits are measured up to now.
func Demand(demand []events.Demand, now events.Time) string {
	rows := [][]string{{"QUEUE", "PARTITION", "PENDING", "REQUESTS", "WAITED", "MORE NODES HELP", "LIMIT", "ASKS", "CONSTRAINTS"}}
	for _, d := range demand {
		help := Pick(d.MoreNodesHelp, "yes", "no")
		if d.MoreNodesHelp && d.Helped < d.Pending {
			help = Number(d.Helped) + " of them"
		}
		asks := Resources(d.Resources) + Pick(d.LargestGang > 1, ", in gangs of up to "+Number(d.LargestGang), "")
		limits := strings.Join(Mapped(d.Limits, briefLimit), "; ")
		rows = append(rows, []string{d.Queue, d.Partition, Number(d.Pending), Number(d.Requests), span(d.WaitingSince, now), help, limits, asks, demandRules(d)})
	}
	return Table(rows)
}

func briefLimit(l events.Limit) string {
	switch l.Code {
	case events.LimitQueueMax:
		return fmt.Sprintf("max %s in %s", amountOf(l.Key, l.Limit), l.Queue)
	case events.LimitUser:
		return "user limit " + amountOf(l.Key, l.Limit)
	case events.LimitApps:
		return fmt.Sprintf("max_running_apps %v in %s", l.Limit, l.Queue)
	case events.LimitMaxRunning:
		return fmt.Sprintf("max_running %v", l.Limit)
	}
	return words(l.Code)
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
