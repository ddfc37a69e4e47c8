package audit

import (
	"cmp"
	"slices"

	"github.com/allot/allot/internal/journal/chain"
)

// window is how many messages that pose as decisions are searched for the one that extends the chain.
const window = 64

// recording is the decision log, taken a step at a time.
//
// It looks ahead in the decisions and never in the inputs, of which any number may pass in silence.
type recording struct {
	source *feed[entry]
	live   bool
	// ahead holds the next entries that say that they are decisions.
	ahead []*entry
	taken []*entry
	// suspect is the last foreign message with some mark of a decision, if no decision has followed it.
	suspect *entry
	// early is the last lookalike that came before the turn of its n, as a decision out of order does.
	early *entry

	foreign, lookalikes, firstLookalike uint64
}

// step takes what is recorded for an input, right or wrong. The result is good until the next call.
func (r *recording) step(in *input, at Head) ([]*entry, error) {
	r.taken = r.taken[:0]
	for e := r.next(in, at); e != nil; e = r.next(in, at) {
		if r.taken = append(r.taken, e); e.n != at.N+1 {
			break
		}
		at = Head{e.n, e.chain}
	}
	if r.peek() == nil {
		return r.taken, r.source.err
	}
	return r.taken, nil
}

func (r *recording) next(in *input, at Head) *entry {
	r.fill(at)
	if r.live {
		if i := slices.IndexFunc(r.ahead, func(e *entry) bool { return extends(e, in, at) }); i >= 0 {
			for range i {
				r.skipLookalike(at)
			}
			return r.pop()
		}
		if slices.ContainsFunc(r.ahead, func(e *entry) bool { return e.n == at.N+1 && e.cause > in.Seq }) {
			return nil
		}
	}
	if e := r.peek(); e == nil || e.cause > in.Seq {
		return nil
	}
	return r.pop()
}

func extends(e *entry, in *input, at Head) bool {
	return e.n == at.N+1 && e.cause == in.Seq && e.chain == chain.Decision(at.Chain, in.hash, e.rules, e.subject, e.data)
}

// standIn returns the foreign message that may be the decision n, tampered with or moved, if there is one.
func (r *recording) standIn(n uint64) *entry {
	switch {
	case r.early != nil && r.early.n == n:
		return r.early
	case r.suspect != nil && (r.suspect.labelled || r.suspect.n == n):
		return r.suspect
	}
	return nil
}

// skipThrough passes over the lines of a file up to a decision, and returns the last of them, or nil.
func (r *recording) skipThrough(n uint64) (last *entry) {
	for r.fill(Head{}); r.peek() != nil && r.peek().n <= n; r.fill(Head{}) {
		last = r.pop()
	}
	return last
}

// rest takes the next entry, whatever its cause.
func (r *recording) rest(at Head) *entry {
	if r.fill(at); r.peek() == nil {
		return nil
	}
	return r.pop()
}

func (r *recording) peek() *entry {
	if len(r.ahead) == 0 {
		return nil
	}
	return r.ahead[0]
}

func (r *recording) pop() *entry {
	e := r.ahead[0]
	r.ahead = r.ahead[1:]
	if r.suspect != nil && r.suspect.place < e.place {
		r.suspect = nil
	}
	return e
}

// fill reads ahead, and passes over foreign messages whose n is taken, or that have none.
func (r *recording) fill(at Head) {
	for {
		for r.live && len(r.ahead) > 0 && r.ahead[0].n <= at.N {
			r.skipLookalike(at)
		}
		if len(r.ahead) >= window {
			return
		}
		switch e := r.source.next(); {
		case e == nil:
			return
		case e.foreign:
			if r.foreign++; e.labelled || e.n != 0 {
				r.suspect = e
			}
		default:
			r.ahead = append(r.ahead, e)
		}
	}
}

func (r *recording) skipLookalike(at Head) {
	e := r.pop()
	if e.n > at.N+1 {
		r.early = e
	}
	if r.lookalikes == 0 {
		r.firstLookalike = e.place
	}
	r.foreign++
	r.lookalikes++
	r.suspect = cmp.Or(r.suspect, e)
}
