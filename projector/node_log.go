package projector

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/topic"
)

// mostNodeChanges bounds the history of a node whose health keeps changing.
const mostNodeChanges = 64

// nodeLog remembers when each node's description changed, which the state does not.
// It reads the decision log on demand, and each decision only once. Projectors of past moments share it.
type nodeLog struct {
	mu        sync.Mutex
	through   uint64        // the last decision that has been read
	opening   events.Moment // the decisions through this were trimmed before they were read
	dropped   uint64        // the last decision that removed a node, and so its history
	histories map[string]nodeHistory
}

// nodeHistory has a node's descriptions, the oldest first.
type nodeHistory struct {
	changes []nodeChange
	// cut is true if there may have been earlier ones.
	cut bool
}

type nodeChange struct {
	n                   uint64
	time                events.Time
	resources           events.Resources
	maintenance         events.Mode
	unhealthy, setAside bool
	unhealthyGPUs       []int
}

func changeTo(d events.NodeDescription, n uint64, time events.Time) nodeChange {
	c := nodeChange{n: n, time: time, resources: d.Resources, maintenance: d.Maintenance, setAside: d.SetAside != nil}
	if d.Unhealthy != nil {
		c.unhealthy, c.unhealthyGPUs = true, d.Unhealthy.GPUs
	}
	return c
}

func (c nodeChange) hasHealthOf(other nodeChange) bool {
	return c.unhealthy == other.unhealthy && slices.Equal(c.unhealthyGPUs, other.unhealthyGPUs)
}

func (c nodeChange) repeats(other nodeChange) bool {
	return c.maintenance == other.maintenance && c.setAside == other.setAside && c.hasHealthOf(other) && maps.Equal(c.resources, other.resources)
}

// historiesOf returns the histories that are known of some nodes, through decision n. None is empty.
// It reads the log only if there are any nodes, and knows nothing if the log cannot be read.
func (l *nodeLog) historiesOf(ctx context.Context, p *Projector, nodes []*events.NodeDescription, n uint64) map[string]nodeHistory {
	if len(nodes) == 0 {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.catchUp(ctx, p, n); err != nil {
		return nil
	}
	histories := map[string]nodeHistory{}
	for _, node := range nodes {
		if h := l.historyOf(*node, n); len(h.changes) > 0 {
			histories[node.Node] = h
		}
	}
	return histories
}

// catchUp reads the decisions about nodes, at least through decision n.
func (l *nodeLog) catchUp(ctx context.Context, p *Projector, n uint64) error {
	for l.through < n {
		run, err := p.read(ctx, &events.DecisionsQuery{After: l.through}, topic.Parse("node"))
		if gone, isTrimmed := errors.AsType[*TrimmedError](err); isTrimmed && gone.Opening.N > l.through {
			l.through, l.opening, l.histories = gone.Opening.N, gone.Opening, nil
			continue
		}
		if err != nil {
			return err
		}
		for _, d := range run.decisions {
			l.note(d)
			l.through = d.N
		}
		if !run.more {
			l.through = run.at.N
		}
	}
	return nil
}

func (l *nodeLog) note(d events.Decision) {
	switch fact := d.Fact.(type) {
	case *events.NodeJoined:
		l.add(fact.NodeDescription, d)
	case *events.NodeChanged:
		l.add(fact.NodeDescription, d)
	case *events.NodeLost:
		l.add(fact.NodeDescription, d)
		if fact.Maintenance == events.ModeRemove {
			l.drop(fact.Node, d.N)
		}
	case *events.NodeForgotten:
		l.drop(fact.Node, d.N)
	}
}

func (l *nodeLog) drop(node string, n uint64) {
	delete(l.histories, node)
	l.dropped = n
}

func (l *nodeLog) add(described events.NodeDescription, d events.Decision) {
	change := changeTo(described, d.N, d.Time)
	h, known := l.histories[described.Node]
	switch {
	case !known:
		h.cut = l.opening.N > 0
	case change.repeats(h.changes[len(h.changes)-1]):
		return
	case len(h.changes) == mostNodeChanges:
		h.changes, h.cut = h.changes[1:], true
	}
	h.changes = append(h.changes, change)
	if l.histories == nil {
		l.histories = map[string]nodeHistory{}
	}
	l.histories[described.Node] = h
}

// historyOf returns a node's history through decision n, when it had the given description. It is empty if nothing is known.
func (l *nodeLog) historyOf(described events.NodeDescription, n uint64) nodeHistory {
	h := l.histories[described.Node]
	if later := slices.IndexFunc(h.changes, func(c nodeChange) bool { return c.n > n }); later >= 0 {
		h.changes = h.changes[:later]
	}
	if len(h.changes) > 0 {
		return h
	}
	// A node with no history has been as it is since the opening, unless its history was dropped.
	if _, changed := l.histories[described.Node]; changed || max(l.opening.N, l.dropped) > n {
		return nodeHistory{}
	}
	return nodeHistory{changes: []nodeChange{changeTo(described, l.opening.N, l.opening.Time)}, cut: true}
}

// onsets returns when the last description's maintenance, health and setting aside began.
func (h nodeHistory) onsets() Onsets {
	last := h.changes[len(h.changes)-1]
	since := func(holds func(nodeChange) bool) Onset {
		first := len(h.changes) - 1
		for first > 0 && holds(h.changes[first-1]) {
			first--
		}
		return Onset{Time: h.changes[first].time, OrEarlier: first == 0 && h.cut}
	}
	return Onsets{
		Maintenance: since(func(c nodeChange) bool { return c.maintenance == last.maintenance }),
		Unhealthy:   since(last.hasHealthOf),
		SetAside:    since(func(c nodeChange) bool { return c.setAside }),
	}
}

// overcommitted returns since when the allocations that run now, the oldest first, have used more than the node has.
// Work that has ended may have overcommitted it earlier, if it had shrunk before, or if a lack of cpu stops nothing.
func (h nodeHistory) overcommitted(running []events.AllocationView, calculator events.Calculator) (since Onset) {
	used, inDoubt := events.Resources{}, h.cut || calculator == events.CalculatorMemory
	for i, change := range h.changes {
		if !exceeds(used, change.resources) {
			since = Onset{}
		} else if since.Time == 0 {
			since = Onset{change.time, inDoubt}
		}
		for ; len(running) > 0 && (i == len(h.changes)-1 || running[0].Started <= h.changes[i+1].time); running = running[1:] {
			for name, amount := range running[0].Resources {
				used[name] += amount
			}
			if since.Time == 0 && exceeds(used, change.resources) {
				since = Onset{max(change.time, running[0].Started), inDoubt}
			}
		}
		inDoubt = inDoubt || i > 0 && exceeds(h.changes[i-1].resources, change.resources)
	}
	return since
}

// exceeds reports whether x has more of any resource than y.
func exceeds(x, y events.Resources) bool {
	for name, amount := range x {
		if amount > y[name] {
			return true
		}
	}
	return false
}
