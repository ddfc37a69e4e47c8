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

// scanKey returns the key of a scan that runs all checks but some. With no reservations, more requests can share it.
func (p *Probe) scanKey(partition state.PartitionID, except rules.CheckSet) cacheKey {
	if len(p.x.s.Reservers()) == 0 {
		except |= reservedCheck
	}
	return p.cacheKey(partition, ^except, 0)
}

// reserveBytes must be called before an entry is added or grows.
func (m *scanCache) reserveBytes(bytes int) {
	if m.bytes > mostScanBytes {
		m.rankings, m.seatCounts, m.matches, m.bytes = nil, nil, flat.Column[state.ShapeID, matches]{}, 0
	}
	m.bytes += entryBytes + bytes
}

func (m *scanCache) end() int { return m.dropped + len(m.changed) }

// note logs changed nodes, and drops the scans that are so far behind that a new one would cost less.
func (m *scanCache) note(changed []state.NodeID, nodes int) {
	if len(m.rankings)+len(m.seatCounts) == 0 {
		return
	}
	if kept := nodes + 64; len(m.changed) > 2*kept {
		m.dropped, m.changed = m.end()-kept, m.changed[len(m.changed)-kept:]
		maps.DeleteFunc(m.rankings, func(_ cacheKey, r *ranking) bool { return r.at < m.dropped })
		maps.DeleteFunc(m.seatCounts, func(_ cacheKey, c *seatCount) bool { return c.at < m.dropped })
	}
	m.changed = append(m.changed, changed...)
}

// scan records what a cached pass over the nodes depends on.
type scan struct {
	// at is how far it has caught up with the log of changed nodes.
	at int
	// effort is what an answer costs without it.
	effort          int64
	forecastChanges uint64
	// treatments has how each reservation that it met treated the request.
	treatments map[state.RequestID]treatment
}

// updateEffort is about what it costs to catch up on one changed node.
const updateEffort = 4 * state.CheckEffort

func (x *Index) newScan() scan { return scan{at: x.scans.end(), forecastChanges: x.forecastChanges} }

// isValid reports whether the scan is right for every node that has not changed, and few enough have to be worth catching up.
func (s *scan) isValid(p *Probe) bool {
	if s.forecastChanges != p.x.forecastChanges || int64(p.x.scans.end()-s.at)*updateEffort > s.effort {
		return false
	}
	for reserver, was := range s.treatments {
		if p.treatmentBy(reserver) != was {
			return false
		}
	}
	return true
}

// changedNodes returns the nodes that have changed since it was last called.
func (s *scan) changedNodes(m *scanCache) []state.NodeID {
	from := s.at
	s.at = m.end()
	return m.changed[from-m.dropped:]
}

// dependOn notes that the scan depends on how a reservation treats the request.
func (s *scan) dependOn(p *Probe, reserver state.RequestID) treatment {
	t, met := s.treatments[reserver]
	if !met {
		t = p.treatmentBy(reserver)
		put(&s.treatments, reserver, t)
	}
	return t
}
