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
	smallVetoBytes = 2 * plainVetoBytes
	// mostSavedSeconds is how many seconds' budgets a small veto with a wrong verdict may draw on, if they had no tick.
	mostSavedSeconds = 30
	// overdueMillis is the age at which a small veto with a wrong verdict is replaced whatever the budget, one a tick for each user.
	overdueMillis = 60_000
)

// staleVeto is a veto that should be published again.
type staleVeto struct {
	request *state.Request
	// fresh is what replaces it, or nil if it has yet to be explained.
	fresh        *events.Vetoed
	wrongVerdict bool
}

// byAge puts first the veto that has been unchanged for longest, so that each gets its turn.
func byAge(x, y staleVeto) int {
	return cmp.Or(cmp.Compare(x.request.VetoSince(), y.request.VetoSince()), cmp.Compare(x.request.Born, y.request.Born))
}

// refreshVetoes replaces stale vetoes, as far as the budgets allow, and reports whether it replaced all.
// Waiting has every request that waits.
func (a *Allocator) refreshVetoes(stale []staleVeto, waiting []state.RequestID) (done bool) {
	if len(stale) == 0 {
		return true
	}
	slices.SortFunc(stale, byAge)
	budget, explanations := a.vetoBudget(waiting), a.explanationsWithin(correctionChecksPerTick)
	done = true
	for _, v := range stale {
		if v.fresh == nil && explanations == 0 || !budget.spend(v) {
			done = false
			continue
		}
		if v.fresh == nil {
			v.fresh = &events.Vetoed{Explanation: a.explain(v.request)}
			explanations--
		}
		a.emit(v.fresh)
	}
	return done
}

// vetoBudget is what each user's changed vetoes have taken, as of a tick.
type vetoBudget struct {
	a     *Allocator
	spent map[string]int
	// corrected has the users for whom this tick has put a verdict right.
	corrected map[string]bool
}

// vetoBudget sums up the recent changes to the vetoes of the waiting requests.
func (a *Allocator) vetoBudget(waiting []state.RequestID) vetoBudget {
	b := vetoBudget{a, map[string]int{}, map[string]bool{}}
	for _, id := range waiting {
		r := a.s.Request(id)
		if r.Veto.Verdict == "" || r.VetoChanged == 0 {
			continue
		}
		size := a.vetoSize(r)
		if a.s.Now < r.VetoChanged+events.Time(max(size, vetoBytesPerSecond)*1000/vetoBytesPerSecond) {
			b.spent[r.ID.User()] += size
		}
	}
	return b
}

// spend charges for replacing a veto, or returns false if that must wait.
func (b vetoBudget) spend(v staleVeto) bool {
	r := v.request
	user, size, limit := r.ID.User(), b.a.vetoSize(r), vetoBudgetBytes
	small := size <= smallVetoBytes
	if small && v.wrongVerdict {
		limit *= int(min(max(b.a.step.sinceTick/1000, 1), mostSavedSeconds))
	}
	switch {
	case b.spent[user] < limit:
	case small && r.VetoChanged == 0: // a first change, such as from brief to full after a flood
	case small && v.wrongVerdict && b.a.s.Now-r.VetoSince() >= overdueMillis && !b.corrected[user]:
	default:
		return false
	}
	b.spent[user] += size
	b.corrected[user] = b.corrected[user] || v.wrongVerdict
	return true
}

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
