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
	// A changed veto counts against the budget for one second, or for longer if it is larger than this.
	vetoBytesPerSecond = 8 << 10
	// plainVetoBytes is about the size of a veto with no constraints.
	plainVetoBytes = 512
)

// refreshVetoes publishes the vetoes of some requests again, if they have changed. It returns false if the budget delays any.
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
	// The vetoes that have been unchanged for longest go first, so that each gets its turn.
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

// vetoBytesSpent returns how much of each user's budget the recent changes to some requests' vetoes use.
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

// neverWaits reports whether a change is exempt from the budget. A small veto's first change is, such
// as from brief to full after a flood.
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
