package claims

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// maxCache has what has been worked out about the claims under maxes. It holds until the state changes.
type maxCache struct {
	version uint64
	begins  map[state.ClaimID]events.Time
	marks   map[state.AccountID][]mark
	// next is when time alone may change an answer that was given since ForgetMaxTimers, or 0.
	next events.Time
}

// mark is the begin or the end of a claim under a max.
type mark struct {
	at    events.Time
	claim state.ClaimID
	// sign is +1 at the begin, and -1 at the end.
	sign int64
}

func (x *Schedule) freshMaxes() *maxCache {
	m := &x.maxes
	if m.begins == nil || m.version != x.s.Version {
		m.version, m.begins, m.marks = x.s.Version, map[state.ClaimID]events.Time{}, map[state.AccountID][]mark{}
	}
	return m
}

// ForgetMaxTimers makes [Schedule.NextChange] cover only the questions about maxes that are asked from now on.
func (x *Schedule) ForgetMaxTimers() { x.maxes.next = 0 }

func (x *Schedule) wantLook(at events.Time) {
	if at > x.s.Now {
		x.maxes.next = state.Earliest(x.maxes.next, at)
	}
}

// watch notes that an answer depends on when the work under an account ends.
func (x *Schedule) watch(account state.AccountID) {
	ahead, change := x.s.NextEndingUnder(account)
	x.wantLook(min(ahead, change))
}

// marksOf lists the periods of some claims in order of time, ends first.
func (x *Schedule) marksOf(claims []state.ClaimID) []mark {
	marks := make([]mark, 0, 2*len(claims))
	for _, id := range claims {
		if begin, end := x.period(id); begin < min(end, state.Never) {
			marks = append(marks, mark{begin, id, +1}, mark{end, id, -1})
		}
	}
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.sign, b.sign)) })
	x.s.Effort += int64(len(marks))
	return marks
}

func (x *Schedule) marksUnder(account state.AccountID) []mark {
	marks, known := x.freshMaxes().marks[account]
	if !known {
		marks = x.marksOf(x.s.ClaimsUnder(nil, x.s.Account(account)))
		x.maxes.marks[account] = marks
	}
	return marks
}

func (x *Schedule) amountOf(c *state.Claim, slot resource.Slot) int64 {
	return x.shapeOf(c).Ask.At(slot) * int64(c.Members)
}

// Kept returns how much of the headroom that an account has now, in one resource, claims keep from some work.
// That is the most by which they should raise the account's use before the work ends. Work that is stopping counts as gone.
func (x *Schedule) Kept(start Start, account state.AccountID, slot resource.Slot) (kept int64) {
	x.Update()
	x.watch(account)
	a := x.s.Account(account)
	own, marks, rise := x.rules.SeniorClaim(start.Request, a.Partition), x.marksUnder(account), -a.Stopping.At(slot)
	// passMarks goes through the marks before some time, and reports whether any that are left could matter.
	passMarks := func(before events.Time) bool {
		for ; len(marks) > 0 && marks[0].at < min(before, start.End); marks = marks[1:] {
			if c := x.s.Claim(marks[0].claim); x.binds(c, start, own) && !x.rules.PassesUnderMaxes(start.Request, c) {
				rise += marks[0].sign * x.amountOf(c, slot)
				kept = max(kept, rise)
			}
		}
		return slices.ContainsFunc(marks, func(m mark) bool { return m.sign > 0 }) && marks[0].at < start.End
	}
	x.watchMarks(marks, start.End)
	if a.HeldCount > 0 && !start.OnlyTurns {
		kept = x.keptByClearings(start, account, own, slot)
	}
	for e, end := range x.s.EndingsUnder(account) {
		if !passMarks(x.goneBy(end)) {
			return kept
		}
		if !e.Stopping {
			rise -= x.s.Shape(e.Shape).Ask.At(slot) * e.Count
		}
	}
	passMarks(state.Never)
	return kept
}

// keptByClearings is apart, since a clearing counts only on work that has been told to stop by its deadline.
func (x *Schedule) keptByClearings(start Start, account state.AccountID, own *state.Claim, slot resource.Slot) (kept int64) {
	var clearings []*state.Claim
	for _, m := range x.marksUnder(account) {
		if c := x.s.Claim(m.claim); m.sign > 0 && c.Kind == state.Clearing && x.binds(c, start, own) {
			clearings = append(clearings, c)
		}
	}
	slices.SortFunc(clearings, func(a, b *state.Claim) int { return cmp.Compare(a.Deadline, b.Deadline) })
	var rise int64
	passClearings := func(before events.Time) bool {
		for ; len(clearings) > 0 && clearings[0].Deadline < before; clearings = clearings[1:] {
			rise += x.amountOf(clearings[0], slot)
			kept = max(kept, rise)
		}
		return len(clearings) > 0
	}
	for e, end := range x.s.EndingsUnder(account) {
		if !passClearings(end) {
			break
		}
		if e.Stopping {
			rise -= x.s.Shape(e.Shape).Ask.At(slot) * e.Count
		}
	}
	passClearings(state.Never)
	return kept
}

// watchMarks notes when work would come to overlap the next claim, and when the periods of claims that are due move on.
func (x *Schedule) watchMarks(marks []mark, end events.Time) {
	if len(marks) > 2 && marks[0].at == x.s.Now {
		x.wantLook(x.nextMinute())
	}
	for _, m := range marks {
		x.wantLook(m.at)
		if m.sign > 0 && m.at >= end {
			x.wantLook(x.s.Now + m.at - end + 1)
			return
		}
	}
}

// InTheWayUnderMaxes returns the claims that keep some allocations from the headroom that an account has, or one above it.
func (x *Schedule) InTheWayUnderMaxes(start Start, leaf state.AccountID, allocations int) (claims []state.ClaimID) {
	r := start.Request
	if x.s.ClaimCount() == 0 {
		return nil
	}
	for account, need := range x.rules.ContestedMaxes(r, leaf, allocations) {
		a := x.s.Account(account)
		if kept := x.Kept(start, account, need.Slot); kept > 0 && a.Used.At(need.Slot)+kept+need.Amount > x.rules.MaxOf(a, need) {
			claims = x.appendBindingUnder(claims, start, account, need.Slot)
		}
	}
	return claims
}

// appendBindingUnder appends the claims on one resource under an account that bind some work, and that it would overlap.
func (x *Schedule) appendBindingUnder(claims []state.ClaimID, start Start, account state.AccountID, slot resource.Slot) []state.ClaimID {
	own := x.rules.SeniorClaim(start.Request, x.s.Account(account).Partition)
	for _, m := range x.marksUnder(account) {
		if c := x.s.Claim(m.claim); m.sign > 0 && m.at < start.End && x.amountOf(c, slot) > 0 && x.binds(c, start, own) {
			claims = append(claims, m.claim)
		}
	}
	return claims
}

func (x *Schedule) headroomBegin(id state.ClaimID) events.Time {
	begin, known := x.freshMaxes().begins[id]
	if !known {
		c := x.s.Claim(id)
		begin = x.headroomAt(x.s.Request(c.Owner), c.Account, runOf(c), func(other *state.Claim) bool { return other.Compare(c) < 0 })
		x.maxes.begins[id] = begin
	}
	return begin
}

// HeadroomAt returns when every max above a leaf should let a request have its expected run, beside the claims that count. With nil, none does.
func (x *Schedule) HeadroomAt(r *state.Request, leaf state.AccountID, counts func(*state.Claim) bool) events.Time {
	x.Update()
	for range x.rules.ContestedMaxes(r, leaf, r.GangSize()) { // mostly there are none, and the run need not be looked up
		run, _ := x.s.ExpectedRun(r)
		return x.headroomAt(r, leaf, state.Millis(run), counts)
	}
	return x.s.Now
}

func (x *Schedule) headroomAt(r *state.Request, leaf state.AccountID, run events.Time, counts func(*state.Claim) bool) events.Time {
	begin, run := x.s.Now, x.Window(r, run)
	for before := begin - 1; before != begin && begin < state.Never; {
		before = begin
		for account, need := range x.rules.ContestedMaxes(r, leaf, r.GangSize()) {
			var claims []state.ClaimID
			if counts != nil {
				claims = slices.DeleteFunc(x.s.ClaimsUnder(nil, x.s.Account(account)), func(id state.ClaimID) bool { return !counts(x.s.Claim(id)) })
			}
			begin = x.soonestUnder(account, need, x.marksOf(claims), begin, run)
		}
	}
	return begin
}

// soonestUnder is like soonest, for one resource under one max.
func (x *Schedule) soonestUnder(account state.AccountID, need state.Need, marks []mark, from, run events.Time) events.Time {
	x.watch(account)
	a, at, start := x.s.Account(account), x.s.Now, state.Never
	left := x.rules.MaxOf(a, need) - a.Used.At(need.Slot) - need.Amount
	// judgeUntil judges the periods before some time, and reports whether the answer is still open.
	judgeUntil := func(until events.Time) bool {
		for at < until && at < start+run {
			for ; len(marks) > 0 && marks[0].at <= at; marks = marks[1:] {
				left -= marks[0].sign * x.amountOf(x.s.Claim(marks[0].claim), need.Slot)
			}
			start = min(start, max(at, from))
			if left < 0 {
				start = state.Never
			}
			at = until
			if len(marks) > 0 {
				at = min(at, marks[0].at)
			}
		}
		return at < start+run && (start == state.Never || len(marks) > 0)
	}
	x.watchMarks(marks, max(from, x.s.Now)+run)
	for e, end := range x.s.EndingsUnder(account) {
		if !judgeUntil(end) {
			return start
		}
		left += x.s.Shape(e.Shape).Ask.At(need.Slot) * e.Count
	}
	judgeUntil(state.Never)
	return start
}
