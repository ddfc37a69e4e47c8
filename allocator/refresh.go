package allocator

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// One job that comes and goes can change why thousands of requests wait, and each veto repeats its
// request's constraints. So a user's changed vetoes share a budget of bytes.
const (
	vetoBudgetBytes = 64 << 10
	// A change takes up its size for a second or, if that is longer, for as long as it takes at this rate.
	vetoBytesPerSecond = 8 << 10
	// plainVetoBytes is about the size of a veto with no constraints.
	plainVetoBytes = 512
)

// refreshVetoes publishes again those vetoes of some requests that have changed. It returns false if any has to wait.
func (a *Allocator) refreshVetoes(requests []state.RequestID) bool {
	var changed []*state.Request
	fresh := map[*state.Request]*events.Vetoed{}
	for _, id := range requests {
		if r := a.s.Request(id); r.Veto.Verdict != "" {
			if e := a.explain(r); state.VetoOf(&e) != r.Veto {
				changed, fresh[r] = append(changed, r), &events.Vetoed{Explanation: e}
			}
		}
	}
	if len(changed) == 0 {
		return true
	}
	spent := a.vetoBytesSpent(requests)
	// The budget goes to those that have stood longest, so that each has its turn.
	for _, r := range slices.SortedStableFunc(slices.Values(changed), byVetoAge) {
		if user := r.ID.User(); spent[user] < vetoBudgetBytes || a.neverWaits(r) {
			spent[user] += a.vetoSize(r)
		} else {
			delete(fresh, r)
		}
	}
	for _, r := range changed {
		if veto := fresh[r]; veto != nil {
			a.emit(veto)
		}
	}
	return len(fresh) == len(changed)
}

// vetoBytesSpent returns how much of each user's budget the last changes of some vetoes still take up.
func (a *Allocator) vetoBytesSpent(requests []state.RequestID) map[string]int {
	spent := map[string]int{}
	for _, id := range requests {
		r := a.s.Request(id)
		if r.Veto.Verdict == "" || r.VetoChanged == 0 {
			continue
		}
		size := a.vetoSize(r)
		if a.s.Now < r.VetoChanged+events.Time(max(size, vetoBytesPerSecond)*1000/vetoBytesPerSecond) {
			spent[r.ID.User()] += size
		}
	}
	return spent
}

// neverWaits is true of a small veto's first change, such as from brief to full after a flood.
func (a *Allocator) neverWaits(r *state.Request) bool {
	return r.VetoChanged == 0 && a.vetoSize(r) <= 2*plainVetoBytes
}

func byVetoAge(x, y *state.Request) int { return cmp.Compare(x.VetoChanged, y.VetoChanged) }

func (a *Allocator) vetoSize(r *state.Request) int {
	size := plainVetoBytes
	for _, c := range a.s.Shape(r.Shape).Constraints {
		size += len(c.Attribute) + textSize(c.In) + textSize(c.NotIn)
	}
	return size
}

func textSize(values events.Values) (size int) {
	for _, value := range values {
		size += len(value) + 1
	}
	return size
}
