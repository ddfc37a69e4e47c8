package resource

// Bound is a vector folded to a fixed size, for the summaries of trees. If an ask fits in some room, its bound is
// within the room's bound. The converse may be false, so bounds can only rule things out.
type Bound [dimensions]int64

// The dimensions of a bound, after CPU, Memory and GPU.
const (
	// Others is the sum of all other resources.
	Others = int(Disk) + iota
	// Apps is 1 in an ask that would start another app, and in room where max_running_apps allows that.
	Apps
	dimensions
)

// Nothing is the smallest ask among no requests. It is within no real room.
var Nothing = Bound{Unlimited, Unlimited, Unlimited, Unlimited, Unlimited}

// Bound folds the vector, with Apps at 0.
func (v *Vector) Bound() Bound {
	others := v.common[Disk]
	for _, amount := range v.rest {
		others = Sum(others, amount)
	}
	return Bound{v.common[CPU], v.common[Memory], v.common[GPU], others}
}

// Within reports whether b is at most room in every dimension.
func (b *Bound) Within(room *Bound) bool {
	return b[0] <= room[0] && b[1] <= room[1] && b[2] <= room[2] && b[3] <= room[3] && b[4] <= room[4]
}

// Lower makes b at most other.
func (b *Bound) Lower(other *Bound) {
	for i := range b {
		b[i] = min(b[i], other[i])
	}
}

// Raise makes b at least other.
func (b *Bound) Raise(other *Bound) {
	for i := range b {
		b[i] = max(b[i], other[i])
	}
}
