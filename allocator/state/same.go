package state

import "maps"

// sharedValues counts, for each request with a "same" constraint, its allocations by their nodes' values of the attribute.
type sharedValues struct {
	counts map[valueKey]int32
	// atLeast has how many values have reached each count. So a value is a commonest one if none has reached the next count.
	atLeast map[countKey]int32
}

// Both keys name a request by its Born.
type (
	valueKey struct {
		request          uint64
		attribute, value string
	}
	countKey struct {
		request   uint64
		attribute string
		count     int32
	}
)

func newSharedValues() sharedValues { return sharedValues{map[valueKey]int32{}, map[countKey]int32{}} }

func (v sharedValues) clone() sharedValues {
	return sharedValues{maps.Clone(v.counts), maps.Clone(v.atLeast)}
}

// IsCommonest reports whether no value of a "same" attribute has more of a request's allocations than this one.
// While nothing of the request runs, that is true of every value.
func (s *State) IsCommonest(r *Request, attribute, value string) bool {
	return s.shared.atLeast[countKey{r.Born, attribute, s.shared.counts[valueKey{r.Born, attribute, value}] + 1}] == 0
}

// SharedByAll counts the values of a "same" attribute that all of a request's allocations have. It is 0 if none runs.
func (s *State) SharedByAll(r *Request, attribute string) int {
	return int(s.shared.atLeast[countKey{r.Born, attribute, r.Running}])
}

// countShared counts one allocation of a request on a node or, if change is -1, takes it out.
func (s *State) countShared(r *Request, n *Node, change int32) {
	for _, attribute := range s.Shape(r.Shape).Same {
		for _, value := range n.Values(attribute) {
			count := addTo(s.shared.counts, valueKey{r.Born, attribute, value}, change)
			addTo(s.shared.atLeast, countKey{r.Born, attribute, max(count, count-change)}, change)
		}
	}
}

// addTo changes a count and returns it. A count of 0 is not stored.
func addTo[K comparable](counts map[K]int32, key K, change int32) int32 {
	count := counts[key] + change
	if count == 0 {
		delete(counts, key)
	} else {
		counts[key] = count
	}
	return count
}
