package web

import (
	"slices"
	"strings"

	"github.com/allot/allot/projector/timeline"
)

const (
	// groupByName groups a timeline's nodes in ranges of names.
	groupByName = "name"
	// openedPrefix starts the parameter of a group that has been opened, as in in.rack=r1.
	openedPrefix = "in."
)

const (
	timelinePageRows = 50
	// mostRanges is how many ranges of names the nodes are cut into.
	mostRanges = 25
	// A node with more bars or lanes than these is folded.
	mostBars, mostLanes = 60, 10
	// barsPerPage is how many bars a node shows at once when it is alone.
	barsPerPage = 200
)

type timelineRowKind string

const (
	rowOfValue timelineRowKind = "group"
	rowOfRange timelineRowKind = "range"
	rowOfNode  timelineRowKind = "node"
)

type timelineRows struct {
	Kind timelineRowKind `json:"kind"`
	Rows []timelineRow   `json:"rows"`
	Page Page            `json:"page"`
	// BarPage is set if the only node has several pages of bars.
	BarPage *Page `json:"bar_page,omitempty"`
}

// timelineRow has a fold or bars. A node that is alone has both.
type timelineRow struct {
	Value string         `json:"value,omitempty"`
	First string         `json:"first"`
	Last  string         `json:"last"`
	Nodes int            `json:"nodes"`
	Fold  *timeline.Fold `json:"fold,omitempty"`
	Bars  []timeline.Bar `json:"bars,omitempty"`
	Lanes int            `json:"lanes,omitempty"`
}

// openedNodes sorts the nodes that are in the groups and the range that have been opened, if any.
func openedNodes(s Scene, nodes []*timeline.Node) []*timeline.Node {
	for param := range s.Params {
		if key, isGroup := strings.CutPrefix(param, openedPrefix); isGroup {
			nodes = slices.DeleteFunc(nodes, func(n *timeline.Node) bool { return n.Value(key) != s.Params.Get(param) })
		}
	}
	first, last := s.Params.Get("first"), s.Params.Get("last")
	nodes = slices.DeleteFunc(nodes, func(n *timeline.Node) bool { return !n.Between(first, last) })
	timeline.Sort(nodes)
	return nodes
}

// timelineGroups groups by a key if that was asked for, and otherwise only if there are many nodes.
func timelineGroups(s Scene, nodes []*timeline.Node, key string) (timelineRowKind, []timeline.Group) {
	many := len(nodes) > timelinePageRows && !s.Params.Has("first")
	if key != groupByName && !s.Params.Has(openedPrefix+key) && !s.Params.Has("node") {
		if groups := timeline.ByValue(nodes, key); s.Params.Get("group") == key || many && len(groups) > 1 {
			return rowOfValue, groups
		}
	}
	if !many {
		return rowOfNode, timeline.InRanges(nodes, 1)
	}
	const round = 10
	return rowOfRange, timeline.InRanges(nodes, round*(1+(len(nodes)-1)/(round*mostRanges)))
}

func timelineRowsOf(s Scene, chart *timeline.Chart, nodes []*timeline.Node, key string) timelineRows {
	kind, groups := timelineGroups(s, nodes, key)
	rows := timelineRows{Kind: kind, Rows: []timelineRow{}, Page: pageOf(len(groups), s.PageNumber("page"), timelinePageRows)}
	for _, g := range groups[rows.Page.From:rows.Page.To] {
		row := timelineRow{Value: g.Value, First: g.Nodes[0].Name, Last: g.Nodes[len(g.Nodes)-1].Name, Nodes: len(g.Nodes)}
		switch {
		case kind != rowOfNode:
			row.Fold = chart.Fold(g.Nodes)
		case len(nodes) > 1:
			row.drawAmongOthers(chart, g.Nodes[0])
		default:
			rows.BarPage = row.drawAlone(chart, g.Nodes[0], s.PageNumber("page"))
		}
		rows.Rows = append(rows.Rows, row)
	}
	return rows
}

func (row *timelineRow) drawAmongOthers(chart *timeline.Chart, n *timeline.Node) {
	if holds := chart.Shown(n); len(holds) <= mostBars {
		if bars, lanes := chart.Bars(holds); lanes <= mostLanes {
			row.Bars, row.Lanes = bars, lanes
			return
		}
	}
	row.Fold = chart.Fold([]*timeline.Node{n})
}

// drawAlone returns the page of bars, or nil if there is only one.
func (row *timelineRow) drawAlone(chart *timeline.Chart, n *timeline.Node, number int) *Page {
	holds := chart.Shown(n)
	page := pageOf(len(holds), number, barsPerPage)
	row.Fold = chart.Fold([]*timeline.Node{n})
	row.Bars, row.Lanes = chart.Bars(holds[page.From:page.To])
	if page.Pages == 1 {
		return nil
	}
	return &page
}
