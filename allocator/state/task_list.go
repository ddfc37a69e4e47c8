package state

// PutBackIndexes returns the indexes of a request that have started and were put back to run again, the lowest first.
func (s *State) PutBackIndexes(r *Request) (indexes []int) {
	for e := range s.entriesOf(r, false) {
		indexes = append(indexes, e.index)
	}
	return indexes
}
