package text

import (
	"fmt"

	"github.com/allot/allot/events"
)

// blame ends the first line of an explanation, if another queue has room that the request is owed.
func (e explanation) blame() string {
	if e.Imbalance == nil || !e.Imbalance.Owed || len(e.Imbalance.Over) == 0 {
		return ""
	}
	return "; " + e.Imbalance.Over[0].Queue + " is over its guarantee"
}

func (e explanation) writeImbalance(p *Page) {
	i := e.Imbalance
	if i == nil {
		return
	}
	p.field("over", firstFew(Mapped(i.Over, queueUse), i.OverCount)...)
	p.field("under", queueUse(i.Under)+Pick(i.Owed, "", ", but this would take it past that"))
	if i.PreemptionOff {
		p.Linef("  preemption is off, so %s gets its share back only as other work ends", i.Under.Queue)
	}
}

func queueUse(u events.QueueUse) string {
	amounts := func(r events.Resources) string {
		return series(Mapped(ResourceNames(u.Used, u.Guarantee), func(name string) string { return amountOf(name, r[name].Number(name)) }), "and")
	}
	return fmt.Sprintf("%s uses %s, and its guarantee is %s%s",
		u.Queue, amounts(u.Used), amounts(u.Guarantee), Pick(u.NotPreemptible, "; its work is not preemptible", ""))
}
