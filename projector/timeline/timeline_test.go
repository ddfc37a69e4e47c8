package timeline_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/timeline"
)

// frame has columns of 30 ms from 3,000 to 5,160. Its records begin halfway through the second column.
var frame = timeline.NewFrame(1440, 4420, 3045)

func hold(kind allocator.HoldKind, request events.RequestID, cpu events.Quantity, from, until events.Time) allocator.Hold {
	return allocator.Hold{Kind: kind, Request: request, Queue: "root.q", Amount: cpu * events.Unit, From: from, Until: until}
}

func node(name string, holds ...allocator.Hold) *timeline.Node {
	for i := range holds {
		holds[i].Node = name
	}
	return &timeline.Node{Name: name, Capacity: 8 * events.Unit, Holds: holds}
}

func means(byColumn map[int]float64) []float64 {
	all := make([]float64, 72)
	for column, mean := range byColumn {
		all[column] = mean
	}
	return all
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestColumnsKeepTheirPlaces(t *testing.T) {
	same(t, frame, timeline.Frame{From: 3000, Until: 5160, Step: 30, Now: 4420, Known: 3045})
	same(t, timeline.NewFrame(1440, 4439, 0).From, events.Time(3000))
	same(t, timeline.NewFrame(1440, 4440, 0).From, events.Time(3030))
}

func TestFold(t *testing.T) {
	nodes := []*timeline.Node{
		node("n1",
			hold(allocator.HoldEnded, "ann/old", 4, 100, 3075),
			hold(allocator.HoldEnded, "ann/unseen", 4, 100, 2000),
			hold(allocator.HoldPreempted, "bob/a", 6, 3070, 3100),
			hold(allocator.HoldRunning, "ann/b", 2, 4410, 4455),
			hold(allocator.HoldReservation, "bob/c", 8, 4455, 4600),
			hold(allocator.HoldBooking, "", 0, 9000, 9900)),
		node("n2",
			hold(allocator.HoldFailed, "ann/instant", 1, 3100, 3100),
			hold(allocator.HoldForecast, "bob/d", 3, 5130, 9000),
			hold(allocator.HoldReservation, "bob/c", 8, 4500, 4700),
			hold(allocator.HoldReservation, "bob/e", 8, 5000, 5100),
			hold(allocator.HoldMaintenance, "", 0, 4800, 0),
			hold(allocator.HoldBooking, "", 0, 9000, 9900)),
	}
	chart := timeline.NewChart(frame, nodes, timeline.ByUser, events.CPU)
	same(t, chart.Owners, []string{"ann", "bob"})
	same(t, chart.Later(nodes), 1)
	same(t, chart.Fold(nodes), &timeline.Fold{
		Capacity: 16, Allocations: 4,
		Layers: []timeline.Layer{
			{Colour: 0, Means: means(map[int]float64{1: 4, 2: 2, 47: 2, 48: 1})}, // the unknown half of column 1 does not lower its mean
			{Colour: 1, Means: means(map[int]float64{2: 4, 3: 2, 71: 3})},
		},
		Marks: []timeline.Mark{{Column: 3, Preempted: 1, Failed: 1}},
		Bands: []timeline.Band{
			{Kind: allocator.HoldMaintenance, From: 4800, Until: 5160, Nodes: 1},
			{Kind: allocator.HoldReservation, From: 4455, Until: 4700, Nodes: 2},
			{Kind: allocator.HoldReservation, From: 5000, Until: 5100, Nodes: 1},
		},
	})
}

func TestSmallOwnersShareAColour(t *testing.T) {
	n := node("n1")
	for i := range events.Quantity(10) {
		n.Holds = append(n.Holds, hold(allocator.HoldEnded, events.RequestID(fmt.Sprintf("u%d/a", i)), i+1, 3300, 3330))
	}
	chart := timeline.NewChart(frame, []*timeline.Node{n}, timeline.ByUser, events.CPU)
	same(t, chart.Owners, []string{"u2", "u3", "u4", "u5", "u6", "u7", "u8", "u9"})
	same(t, chart.Others, 2)
	same(t, chart.Fold([]*timeline.Node{n}).Layers[8], timeline.Layer{Colour: 8, Means: means(map[int]float64{10: 3})})
}

func TestOwnersKeepTheirColours(t *testing.T) {
	n := node("n1", hold(allocator.HoldEnded, "ann/a", 1, 3300, 3330))
	chart := timeline.NewChart(frame, []*timeline.Node{n}, timeline.ByQueue, events.CPU)
	chart.KeepColours([]string{"root.p", "root.r"})
	same(t, chart.Owners, []string{"root.q"})
	chart.KeepColours([]string{"root.p", "root.q", "root.r"})
	same(t, chart.Owners, []string{"", "root.q", ""})
	same(t, chart.Fold([]*timeline.Node{n}).Layers[0].Colour, 1)
}

func TestBarsDoNotOverlap(t *testing.T) {
	n := node("n1",
		hold(allocator.HoldEnded, "ann/follows", 1, 3200, 3201),
		hold(allocator.HoldEnded, "ann/first", 1, 100, 3200),
		hold(allocator.HoldEnded, "ann/beside", 1, 3100, 3204),
		hold(allocator.HoldEnded, "ann/too-soon-after", 1, 3205, 3300),
		hold(allocator.HoldBooking, "", 0, 9000, 9900))
	chart := timeline.NewChart(frame, nil, timeline.ByQueue, events.CPU)
	bars, lanes := chart.Bars(chart.Shown(n))
	got := map[events.RequestID]int{}
	for _, b := range bars {
		got[b.Request] = b.Lane
	}
	same(t, got, map[events.RequestID]int{"ann/first": 0, "ann/beside": 1, "ann/follows": 0, "ann/too-soon-after": 1})
	same(t, lanes, 2)
}

func TestGroups(t *testing.T) {
	var nodes []*timeline.Node
	for name, rack := range map[string]events.Values{"n10": {"r10"}, "n2": {"r2"}, "n02": {"r2"}, "n": nil, "m9b": {"r10"}} {
		nodes = append(nodes, &timeline.Node{Name: name, Description: &events.NodeDescription{Attributes: events.Map[events.Values]{"rack": rack}}})
	}
	nodes = append(nodes, node("gone"))
	timeline.Sort(nodes)
	describe := func(groups []timeline.Group) (lines []string) {
		for _, g := range groups {
			line := g.Value + ":"
			for _, n := range g.Nodes {
				line += " " + n.Name
			}
			lines = append(lines, line)
		}
		return lines
	}
	same(t, describe(timeline.ByValue(nodes, "rack")), []string{"(none): n", "(removed): gone", "r2: n02 n2", "r10: m9b n10"})
	same(t, describe(timeline.InRanges(nodes, 4)), []string{": gone m9b n n02", ": n2 n10"})
	same(t, []bool{node("n9").Between("n2", "n10"), node("n11").Between("n2", "n10"), node("n2").Between("n2", "")}, []bool{true, false, true})
}
