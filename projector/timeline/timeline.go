// Package timeline lays out who held which nodes over a period, at a size that does not depend on the cluster's.
//
// Nodes are put in groups, and each group is a row. A row of one node has a bar for each hold, in lanes. Any other row, and
// a crowded node's, is folded: it has each owner's mean amount in each of a fixed number of columns.
package timeline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// A period has pastColumns columns, and half as many follow it.
const (
	pastColumns = 48
	columns     = pastColumns * 3 / 2
)

// mostOwners is how many owners have a colour of their own.
const mostOwners = 8

// Node is a node and its holds.
type Node struct {
	Name string
	// Description is nil if the node has been removed.
	Description *events.NodeDescription
	Capacity    events.Quantity
	Holds       []allocator.Hold
}

// Frame is the time that a chart covers.
type Frame struct {
	From  events.Time `json:"from"`
	Until events.Time `json:"until"`
	// Step is the width of a column.
	Step events.Time `json:"step"`
	Now  events.Time `json:"now"`
	// Known is when the records begin.
	Known events.Time `json:"known"`
}

// NewFrame covers a period up to now, and half of one ahead. Its columns keep their places as time goes on.
func NewFrame(period, now, known events.Time) Frame {
	step := period / pastColumns
	from := (now/step + 1 - pastColumns) * step
	return Frame{From: from, Until: from + columns*step, Step: step, Now: now, Known: known}
}

// clip returns the part of a hold that is drawn, and whether there is one. It may have no length.
func (f Frame) clip(h *allocator.Hold) (from, until events.Time, shown bool) {
	from, until = max(h.From, f.From, f.Known), min(cmp.Or(h.Until, f.Until), f.Until)
	return from, until, from <= until && from < f.Until
}

func (f Frame) columnOf(t events.Time) int { return min(int((t-f.From)/f.Step), columns-1) }

// By is what a chart's colours stand for.
type By string

// The owners that work may be coloured by.
const (
	ByQueue By = "queue"
	ByUser  By = "user"
)

func (by By) owner(h *allocator.Hold) string {
	if by == ByUser {
		return h.Request.User()
	}
	return h.Queue
}

// Chart lays out rows.
type Chart struct {
	Frame
	// Owners have a colour each. An empty name stands for a colour that is not in use. Others counts the rest, who share the next colour.
	Owners []string `json:"owners"`
	Others int      `json:"others"`

	by       By
	resource string
}

// NewChart gives colours to the owners who hold the most of some nodes.
func NewChart(frame Frame, nodes []*Node, by By, resource string) *Chart {
	held := map[string]float64{}
	for _, n := range nodes {
		for i := range n.Holds {
			h := &n.Holds[i]
			if from, until, shown := frame.clip(h); shown && h.Request != "" {
				held[by.owner(h)] += float64(h.Amount) * float64(until-from)
			}
		}
	}
	owners := slices.AppendSeq([]string{}, maps.Keys(held))
	slices.SortFunc(owners, func(a, b string) int { return cmp.Or(cmp.Compare(held[b], held[a]), cmp.Compare(a, b)) })
	owners = owners[:min(len(owners), mostOwners)]
	slices.Sort(owners)
	return &Chart{Frame: frame, Owners: owners, Others: len(held) - len(owners), by: by, resource: resource}
}

// KeepColours gives each owner the colour of its place in a list, so that it keeps that as others come and go.
// It does nothing unless there are colours for the whole list, and the list has every owner.
func (c *Chart) KeepColours(list []string) {
	if len(list) > mostOwners || c.Others > 0 {
		return
	}
	placed := make([]string, len(list))
	for _, owner := range c.Owners {
		i := slices.Index(list, owner)
		if i < 0 {
			return
		}
		placed[i] = owner
	}
	c.Owners = placed
}

// colourOf returns an index into Owners, or their count for anyone else.
func (c *Chart) colourOf(h *allocator.Hold) int {
	if i := slices.Index(c.Owners, c.by.owner(h)); i >= 0 && h.Request != "" {
		return i
	}
	return len(c.Owners)
}

// inUnits converts a quantity to the resource's own unit.
func (c *Chart) inUnits(quantity float64) float64 {
	if events.CountsBytes(c.resource) {
		return quantity
	}
	return quantity / float64(events.Unit)
}

// Later counts the claims and closures of some nodes that begin after the frame. One that is on several nodes counts once.
func (c *Chart) Later(nodes []*Node) int {
	later := map[claimKey]bool{}
	for _, n := range nodes {
		for i := range n.Holds {
			if h := &n.Holds[i]; h.From >= c.Until {
				later[claimKey{h.Kind, h.Request, h.Name, h.From}] = true
			}
		}
	}
	return len(later)
}

// Guesses counts the allocations on some nodes that run, and whose ends are guesses within the frame.
func (c *Chart) Guesses(nodes []*Node) (count int) {
	for _, n := range nodes {
		for i := range n.Holds {
			if h := &n.Holds[i]; h.Kind == allocator.HoldRunning && h.Guessed && h.Until < c.Until {
				count++
			}
		}
	}
	return count
}

// claimKey is what the holds of one claim or closure have in common.
type claimKey struct {
	kind    allocator.HoldKind
	request events.RequestID
	name    string
	from    events.Time
}
