package snapshot

import "sort"

// Position is a place in both logs, between two steps. The zero Position is their start.
type Position struct {
	// Input is the sequence of the last input, and InputHash the running hash of all up to it.
	Input     uint64   `json:"input"`
	InputHash [32]byte `json:"input_hash"`
	// N is the number of the last decision, and Chain its chain value.
	N     uint64   `json:"n"`
	Chain [32]byte `json:"chain"`
	// Shifts are in order of N. Copies of a Position share them, so they are never changed.
	Shifts []Shift `json:"shifts,omitempty"`
}

// Shift says that foreign messages were stored just before decision N. From
// there to the next Shift, a decision's sequence in its stream is its n plus By.
type Shift struct {
	N  uint64 `json:"n"`
	By uint64 `json:"by"`
}

// Sequence returns where decision n, which is not after the position, lies in its stream.
func (p Position) Sequence(n uint64) uint64 {
	next := sort.Search(len(p.Shifts), func(i int) bool { return p.Shifts[i].N > n })
	if next == 0 {
		return n
	}
	return n + p.Shifts[next-1].By
}

// Origin identifies the logs that a checkpoint was taken from. Sequences alone
// do not: a stream that is made anew, or loses its tail, uses them again.
type Origin struct {
	// InputsCreated and DecisionsCreated are when the streams were made, in Unix nanoseconds. A restore
	// from a backup changes that, so they are only a record: the hashes say whether the logs are the same.
	InputsCreated    int64 `json:"inputs_created"`
	DecisionsCreated int64 `json:"decisions_created"`
	// LastInput is the hash of the checkpoint's last input, taken alone.
	LastInput [32]byte `json:"last_input"`
}
