package snapshot

import "sort"

// Position is a point in both logs, between two steps. The zero Position is their start.
type Position struct {
	// Input is the sequence of the last input, and InputHash is the running hash of all inputs through it.
	Input     uint64   `json:"input"`
	InputHash [32]byte `json:"input_hash"`
	// N is the number of the last decision, and Chain its chain value.
	N     uint64   `json:"n"`
	Chain [32]byte `json:"chain"`
	// Shifts are sorted by N. Copies of a Position share the slice, so it must not be modified.
	Shifts []Shift `json:"shifts,omitempty"`
}

// Shift records that foreign messages, which are not decisions, were stored just before decision
// N. From there to the next Shift, a decision's sequence in the stream is its n plus By.
type Shift struct {
	N  uint64 `json:"n"`
	By uint64 `json:"by"`
}

// Sequence returns the stream sequence of decision n, which must be at most p.N.
func (p Position) Sequence(n uint64) uint64 {
	next := sort.Search(len(p.Shifts), func(i int) bool { return p.Shifts[i].N > n })
	if next == 0 {
		return n
	}
	return n + p.Shifts[next-1].By
}

// Origin identifies the logs that a checkpoint was taken from. Sequence numbers alone
// cannot, because a stream that is recreated, or loses its tail, reuses them.
type Origin struct {
	// InputsCreated and DecisionsCreated are when the streams were created, in Unix nanoseconds. They are for
	// information only, since restoring a backup changes them. The hashes decide whether the logs are the same.
	InputsCreated    int64 `json:"inputs_created"`
	DecisionsCreated int64 `json:"decisions_created"`
	// LastInput is the hash of the checkpoint's last input alone, not the running hash.
	LastInput [32]byte `json:"last_input"`
}
