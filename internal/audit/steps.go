package audit

import (
	"cmp"
	"slices"

	"github.com/allot/allot/internal/journal/chain"
)

// window is how many decision-like messages are searched for the one that extends the chain.
const window = 64

// stepReader reads the decision log one step at a time, and skips foreign messages.
//
// It looks ahead in the decisions but never in the inputs, since any number of inputs in a row may have no decisions.
type stepReader struct {
	source *feed[entry]
	live   bool
	// ahead holds the next entries that have the form of a decision. Those that turn out to be foreign are called lookalikes.
	ahead []*entry
	taken []*entry
	// suspect is the last foreign message that partly resembled a decision, unless a real decision has followed it.
	suspect *entry
	// early is the last lookalike whose n was too high for its place. It may be a real decision that was moved.
	early *entry

	foreign, lookalikes, firstLookalike uint64
}

// step returns the entries recorded for an input, valid or not. The result is valid until the next call.
func (r *stepReader) step(in *input, at Head) ([]*entry, error) {
	r.taken = r.taken[:0]
	for e := r.next(in, at); e != nil; e = r.next(in, at) {
		r.taken = append(r.taken, e)
		if e.n != at.N+1 {
			break
		}
		at = Head{e.n, e.chain}
	}
	if r.peek() == nil {
		return r.taken, r.source.err
	}
	return r.taken, nil
}

func (r *stepReader) next(in *input, at Head) *entry {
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

// suspectFor returns the foreign message that may be decision n, tampered with or moved, or nil.
func (r *stepReader) suspectFor(n uint64) *entry {
	switch {
	case r.early != nil && r.early.n == n:
		return r.early
	case r.suspect != nil && (r.suspect.labelled || r.suspect.n == n):
		return r.suspect
	}
	return nil
}

// rest returns the next entry, whatever input caused it.
func (r *stepReader) rest(at Head) *entry {
	r.fill(at)
	if r.peek() == nil {
		return nil
	}
	return r.pop()
}

func (r *stepReader) peek() *entry {
	if len(r.ahead) == 0 {
		return nil
	}
	return r.ahead[0]
}

func (r *stepReader) pop() *entry {
	e := r.ahead[0]
	r.ahead = r.ahead[1:]
	if r.suspect != nil && r.suspect.place < e.place {
		r.suspect = nil
	}
	return e
}

// fill reads ahead. It skips foreign messages that have no n, or an n that is already verified.
func (r *stepReader) fill(at Head) {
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
			r.foreign++
			if e.labelled || e.n != 0 {
				r.suspect = e
			}
		default:
			r.ahead = append(r.ahead, e)
		}
	}
}

func (r *stepReader) skipLookalike(at Head) {
	e := r.pop()
	if e.n > at.N+1 {
		r.early = e
	}
	r.firstLookalike = cmp.Or(r.firstLookalike, e.place)
	r.foreign++
	r.lookalikes++
	r.suspect = cmp.Or(r.suspect, e)
}
