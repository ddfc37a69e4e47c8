package text

import (
	"cmp"
	"fmt"

	"github.com/allot/allot/events"
)

// pastAmounts is [Resources] for a mean, whose last digits say nothing.
func pastAmounts(past events.Resources) string {
	rounded := events.Resources{}
	for name, q := range past {
		if step := events.Unit / 10; !events.CountsBytes(name) && q > events.Unit {
			q = (q + step/2) / step * step
		}
		rounded[name] = q
	}
	return Resources(rounded)
}

// pastUsers is the table of the users whom past use orders in fair leaves. It is empty if there are none.
func pastUsers(queues []events.QueueView) string {
	rows := [][]string{{"QUEUE", "PARTITION", "USER", "USES", "PAST USE"}}
	for _, q := range queues {
		for _, u := range q.Users {
			rows = append(rows, []string{q.Queue, q.Partition, u.User, Resources(u.Used), pastAmounts(u.Past)})
		}
	}
	return Pick(len(rows) == 1, "", Table(rows))
}

// writePastUse says who goes first for having used less.
func (e explanation) writePastUse(d *details) {
	behind := e.PutBehind
	if behind == nil {
		return
	}
	others := someOf(Mapped(behind.Ahead, userOrQueue), behind.AheadCount) + Pick(behind.Own.User == "", "", " in "+behind.Own.Queue)
	d.notef("past use puts %s behind %s (half_life %s)", userOrQueue(behind.Own), others, length(behind.HalfLife))
	d.field("own", pastUse(behind.Own))
	d.field("ahead", Mapped(behind.Ahead, pastUse)...)
}

func userOrQueue(u events.PastUse) string { return cmp.Or(u.User, u.Queue) }

func pastUse(u events.PastUse) string {
	past := Pick(Resources(u.Past) == Resources(nil), "nothing", pastAmounts(u.Past)+" on average")
	return fmt.Sprintf("%s has used %s%s", userOrQueue(u), past, Pick(len(u.Guarantee) == 0, "", ", and is guaranteed "+Resources(u.Guarantee)))
}
