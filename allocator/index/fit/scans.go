package fit

import (
	"maps"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
)

const (
	// mostScanBytes bounds a scanCache. Past it, the cache is emptied.
	mostScanBytes = 128 << 20
	// entryBytes is the least that an entry counts as, since its key keeps a shape's constraints alive.
	entryBytes = 8 << 10
)

// scanCache keeps the results of passes over the nodes. A request pays for a whole pass once, and then only for the nodes that change.
type scanCache struct {
	rankings   map[cacheKey]*ranking
	seatCounts map[cacheKey]*seatCount
	openings   map[cacheKey]*openingIndex
	matches    flat.Column[state.ShapeID, matches]
	bytes      int

	// changed logs the nodes that have changed, in order. Dropped counts the entries that have been cut from its start.
	changed []state.NodeID
	dropped int
}

// put adds an entry to a map that may be nil.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// scanKey returns the key of a scan that runs all checks but some. Requests that claims treat alike share it.
func (p *Probe) scanKey(partition state.PartitionID, except rules.CheckSet) cacheKey {
	key := p.cacheKey(partition, ^(except | reservedCheck), 0)
	if p.x.s.ClaimCount() > 0 {
		key.claims = p.claimKey()
	}
	return key
}

// reserveBytes must be called before an entry is added or grows.
func (m *scanCache) reserveBytes(bytes int) {
	if m.bytes > mostScanBytes {
		m.rankings, m.seatCounts, m.openings, m.matches, m.bytes = nil, nil, nil, flat.Column[state.ShapeID, matches]{}, 0
	}
	m.bytes += entryBytes + bytes
}

func (m *scanCache) end() int { return m.dropped + len(m.changed) }

// note logs changed nodes, and drops the scans that are so far behind that a new one would cost less.
func (m *scanCache) note(changed []state.NodeID, nodes int) {
	if len(m.rankings)+len(m.seatCounts)+len(m.openings) == 0 {
		return
	}
	if kept := nodes + 64; len(m.changed) > 2*kept {
		m.dropped, m.changed = m.end()-kept, m.changed[len(m.changed)-kept:]
		maps.DeleteFunc(m.rankings, func(_ cacheKey, r *ranking) bool { return r.at < m.dropped })
		maps.DeleteFunc(m.seatCounts, func(_ cacheKey, c *seatCount) bool { return c.at < m.dropped })
		maps.DeleteFunc(m.openings, func(_ cacheKey, o *openingIndex) bool { return o.at < m.dropped })
	}
	m.changed = append(m.changed, changed...)
}

// scan records what a cached pass over the nodes depends on.
type scan struct {
	// at is how far it has caught up with the log of changed nodes.
	at int
	// effort is what an answer costs without it.
	effort int64
	// metClaim is true if a claim has kept the request off any node.
	metClaim bool
}

// updateEffort is about what it costs to catch up on one changed node.
const updateEffort = 4 * state.CheckEffort

func (x *Index) newScan() scan { return scan{at: x.scans.end()} }

// isValid reports whether few enough nodes have changed for the scan to be worth catching up.
func (s *scan) isValid(p *Probe) bool { return int64(p.x.scans.end()-s.at)*updateEffort <= s.effort }

// changedNodes returns the nodes that have changed since it was last called.
func (s *scan) changedNodes(m *scanCache) []state.NodeID {
	from := s.at
	s.at = m.end()
	return m.changed[from-m.dropped:]
}
