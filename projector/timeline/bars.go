package timeline

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// Bar is one hold, placed in its node's row.
type Bar struct {
	allocator.Hold
	// Amount is in the resource's own unit.
	Amount float64 `json:"amount"`
	Colour int     `json:"colour"`
	Lane   int     `json:"lane"`
}

// Shown returns a node's holds that are in the frame, the earliest first.
func (c *Chart) Shown(n *Node) []allocator.Hold {
	shown := slices.DeleteFunc(slices.Clone(n.Holds), func(h allocator.Hold) bool {
		_, _, inFrame := c.clip(&h)
		return !inFrame
	})
	slices.SortStableFunc(shown, func(a, b allocator.Hold) int { return cmp.Compare(a.From, b.From) })
	return shown
}

// Bars puts each of some holds from [Chart.Shown] in the first lane that is free, and counts the lanes.
func (c *Chart) Bars(holds []allocator.Hold) (bars []Bar, lanes int) {
	// A bar is drawn at least this long, so that a short one can be seen and does not hide under the next.
	shortest := c.Step / 3
	var ends []events.Time
	for _, h := range holds {
		from, until, _ := c.clip(&h)
		lane := slices.IndexFunc(ends, func(end events.Time) bool { return end <= from })
		if lane < 0 {
			lane, ends = len(ends), append(ends, 0)
		}
		ends[lane] = max(until, from+shortest)
		bars = append(bars, Bar{Hold: h, Amount: c.inUnits(float64(h.Amount)), Colour: c.colourOf(&h), Lane: lane})
	}
	return bars, len(ends)
}
