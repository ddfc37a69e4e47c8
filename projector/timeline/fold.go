package timeline

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// Fold sums the holds of some nodes by column.
type Fold struct {
	// Capacity is what the nodes have now, in the resource's own unit.
	Capacity float64 `json:"capacity"`
	// Allocations counts those that ran in the frame, with any that hold none of the resource.
	Allocations int     `json:"allocations"`
	Layers      []Layer `json:"layers"`
	Marks       []Mark  `json:"marks"`
	Bands       []Band  `json:"bands"`
}

// Layer is the mean amount that the owners of one colour hold in each column. Time before the records begin does not lower a mean.
type Layer struct {
	Colour int       `json:"colour"`
	Means  []float64 `json:"means"`
}

// Mark counts the allocations that were cut short in a column.
type Mark struct {
	Column    int `json:"column"`
	Preempted int `json:"preempted"`
	Failed    int `json:"failed"`
}

// Band is a time in which claims or closures of one kind follow one another closely.
type Band struct {
	Kind  allocator.HoldKind `json:"kind"`
	From  events.Time        `json:"from"`
	Until events.Time        `json:"until"`
	// Nodes counts the nodes that they are on.
	Nodes int `json:"nodes"`
}

// Fold sums the holds of some nodes.
func (c *Chart) Fold(nodes []*Node) *Fold {
	f := folder{Chart: c, held: make([][columns]float64, len(c.Owners)+1), claims: map[allocator.HoldKind][]claim{}}
	var capacity float64
	for _, n := range nodes {
		capacity += float64(n.Capacity)
		for i := range n.Holds {
			f.add(&n.Holds[i])
		}
	}
	marks := slices.DeleteFunc(f.marks[:], func(m Mark) bool { return m == Mark{} })
	return &Fold{Capacity: c.inUnits(capacity), Allocations: f.allocations, Layers: f.layers(), Marks: marks, Bands: f.bands()}
}

// folder has the running totals of a fold.
type folder struct {
	*Chart
	allocations int
	// held has quantity times milliseconds, by colour and column.
	held   [][columns]float64
	marks  [columns]Mark
	claims map[allocator.HoldKind][]claim
}

// claim is the drawn part of a claim or closure on one node.
type claim struct {
	node        string
	from, until events.Time
}

func (f *folder) add(h *allocator.Hold) {
	from, until, shown := f.clip(h)
	if !shown {
		return
	}
	switch last := f.columnOf(until); h.Kind {
	case allocator.HoldPreempted:
		f.marks[last].Column = last
		f.marks[last].Preempted++
	case allocator.HoldFailed, allocator.HoldLost:
		f.marks[last].Column = last
		f.marks[last].Failed++
	case allocator.HoldEnded, allocator.HoldRunning, allocator.HoldForecast:
	default:
		f.claims[h.Kind] = append(f.claims[h.Kind], claim{h.Node, from, until})
		return
	}
	if h.Kind != allocator.HoldForecast {
		f.allocations++
	}
	held := &f.held[f.colourOf(h)]
	for column := f.columnOf(from); from < until; column++ {
		end := min(until, f.endOf(column))
		held[column] += float64(h.Amount) * float64(end-from)
		from = end
	}
}

func (f Frame) endOf(column int) events.Time { return f.From + events.Time(column+1)*f.Step }

func (f *folder) layers() []Layer {
	layers := []Layer{}
	for colour, held := range f.held {
		if held == [columns]float64{} {
			continue
		}
		means := make([]float64, columns)
		for column := range means {
			if known := min(f.Step, f.endOf(column)-f.Known); known > 0 {
				means[column] = f.inUnits(math.Round(held[column] / float64(known)))
			}
		}
		layers = append(layers, Layer{colour, means})
	}
	return layers
}

// bands joins the claims of each kind that are less than a column apart, so that a kind has no more bands than there are columns.
func (f *folder) bands() []Band {
	bands := []Band{}
	for _, kind := range slices.Sorted(maps.Keys(f.claims)) {
		claims := f.claims[kind]
		slices.SortFunc(claims, func(a, b claim) int { return cmp.Compare(a.from, b.from) })
		for len(claims) > 0 {
			band, nodes := Band{Kind: kind, From: claims[0].from, Until: claims[0].until}, map[string]bool{}
			for ; len(claims) > 0 && claims[0].from < band.Until+f.Step; claims = claims[1:] {
				band.Until, nodes[claims[0].node] = max(band.Until, claims[0].until), true
			}
			band.Nodes = len(nodes)
			bands = append(bands, band)
		}
	}
	return bands
}
