package ledger

import (
	"cmp"
	"context"
	"math/big"
	"slices"

	"github.com/allot/allot/events"
)

// CurvesPart asks for the use of one resource over consecutive intervals.
type CurvesPart struct {
	Resource string
	// Edges are the times at which the intervals begin, in order, and then the time at which the last one ends.
	Edges []events.Time
	// Leaves is how many of each partition's busiest leaves get a curve of their own.
	Leaves int
}

// Curves is the use of each partition that used anything.
type Curves struct {
	Partitions []PartitionCurves `json:"partitions"`
	// Each mean is only of the time since the Beginning.
	Beginning Beginning `json:"beginning"`
}

// PartitionCurves is the use of one partition's nodes.
type PartitionCurves struct {
	Partition string `json:"partition"`
	Total     Curve  `json:"total"`
	// Busiest has the leaves that used most, the most first. Others counts the rest of those that used anything.
	Busiest []Curve `json:"busiest"`
	Others  int     `json:"others"`
}

// Curve is a queue's mean use in the resource's own unit, over the whole period and in each interval. It is 0 in an interval that is not kept.
type Curve struct {
	Queue string    `json:"queue"`
	Mean  float64   `json:"mean"`
	Means []float64 `json:"means"`
}

// Curves reads use over time. Work that runs at the moment is taken to go on until the last edge.
// It costs a few seeks for each leaf that has ever run, and one for each edge of each curve.
func (l *Ledger) Curves(ctx context.Context, at events.Moment, part CurvesPart) (curves Curves, err error) {
	err = l.read(ctx, at, func(r reader) (err error) {
		curves.Beginning = r.beginning()
		c := curveReader{reader: r, resource: part.Resource}
		for _, edge := range part.Edges {
			c.edges = append(c.edges, max(edge, curves.Beginning.Time))
		}
		curves.Partitions, err = c.partitions(part.Leaves)
		return err
	})
	return curves, err
}

type curveReader struct {
	reader
	resource string
	edges    []events.Time
}

func (c curveReader) partitions(leaves int) ([]PartitionCurves, error) {
	var all []PartitionCurves
	from, to := c.edges[0], c.edges[len(c.edges)-1]
	whole := report{c.reader, UsagePart{From: from, To: to, Queue: events.RootQueue}, func() bool { return false }}
	err := whole.accounts(newSeries(partitionTable), Account{Partition: " "}, func(a Account, used amounts) bool {
		switch curve := (Curve{Queue: a.Queue, Mean: c.mean(used, to-from)}); {
		case curve.Mean == 0:
		case a.Queue == events.RootQueue: // its key is before those of its leaves
			all = append(all, PartitionCurves{Partition: a.Partition, Total: curve})
		default:
			all[len(all)-1].Busiest = append(all[len(all)-1].Busiest, curve)
		}
		return true
	})
	for i := 0; i < len(all) && err == nil; i++ {
		err = c.complete(&all[i], leaves)
	}
	return all, err
}

// complete keeps the busiest leaves, and reads each curve's intervals.
func (c curveReader) complete(p *PartitionCurves, leaves int) (err error) {
	slices.SortStableFunc(p.Busiest, func(a, b Curve) int { return cmp.Compare(b.Mean, a.Mean) })
	p.Others = max(0, len(p.Busiest)-leaves)
	p.Busiest = p.Busiest[:len(p.Busiest)-p.Others]
	p.Total.Means, err = c.means(Account{Partition: p.Partition, Queue: events.RootQueue})
	for i := 0; i < len(p.Busiest) && err == nil; i++ {
		p.Busiest[i].Means, err = c.means(Account{Partition: p.Partition, Queue: p.Busiest[i].Queue})
	}
	return err
}

func (c curveReader) means(a Account) ([]float64, error) {
	means := make([]float64, 0, len(c.edges)-1)
	var before *meter
	for _, edge := range c.edges {
		m, err := c.meterAt(a, edge)
		if err != nil {
			return nil, err
		}
		if before != nil {
			means = append(means, c.mean(amounts{}.plus(m.used(), 1).plus(before.used(), -1), m.Time-before.Time))
		}
		before = m
	}
	return means, nil
}

func (c curveReader) mean(used amounts, length events.Time) float64 {
	if used[c.resource] == nil || length == 0 {
		return 0
	}
	mean, _ := new(big.Rat).SetFrac(used[c.resource], big.NewInt(int64(length))).Float64()
	if events.CountsBytes(c.resource) {
		return mean
	}
	return mean / float64(events.Unit)
}
