package repair

import (
	"slices"
	"sync"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/server/filestore"
)

// classifier weighs one stream's flaws against its cluster's other streams, which it reads only if it must.
type classifier struct {
	log log
	// covered is the stream's sequence at the newest checkpoint.
	covered func() uint64
	answers func() decidedInputs
}

func (rep *Repairer) newClassifier(stream filestore.Stream) *classifier {
	cluster, which := logOf(stream)
	c := &classifier{log: which}
	c.covered = sync.OnceValue(func() uint64 { return rep.newestCheckpoint(cluster)[which] })
	c.answers = sync.OnceValue(func() decidedInputs {
		return answersAfter(filestore.Open(rep.dir, cluster.DecisionStream()), c.covered())
	})
	return c
}

func (c *classifier) isNeeded(f flaw) bool {
	return c.log != noLog && (f.nextSeq == 0 || f.nextSeq > c.covered())
}

// isMisframed tells a message with a changed length from one that was sent so, or else any sender could stop a start.
// An input that cannot be read has changed only if it was decided, and not rejected. Past a checkpoint, no trim has taken that evidence.
func (c *classifier) isMisframed(r filestore.Record) bool {
	switch c.log {
	case decisionLog: // a user can have an ack stored there, but not headers of their own
		return r.HasHeaders() && decisionIn(r).N == 0 && decisionIn(r.Reframed()).N != 0
	case inputLog:
		return c.readsOnlyReframed(r) && r.Seq() <= c.answers().decided && !c.answers().rejected[r.Seq()]
	}
	return false
}

// mayBeMisframed holds for an input that no decision speaks of yet. To restore one could let a sender pass for another.
func (c *classifier) mayBeMisframed(r filestore.Record) bool {
	return c.log == inputLog && c.readsOnlyReframed(r) && r.Seq() > c.answers().decided
}

func (c *classifier) readsOnlyReframed(input filestore.Record) bool {
	return !isReadable(input) && isReadable(input.Reframed()) && input.Seq() > c.covered()
}

func isReadable(input filestore.Record) bool {
	_, failed := events.Message{Subject: input.Subject(), Data: input.Body()}.Decode().Body.(*events.Error)
	return !failed
}

// decidedInputs are the last input that a decision log shows to be decided, and those that it rejects.
type decidedInputs struct {
	decided  uint64
	rejected map[uint64]bool
}

// answersAfter reads the decisions back to those for an input. It returns nothing if any of them is damaged or gone.
func answersAfter(decisions filestore.Stream, input uint64) decidedInputs {
	a := decidedInputs{rejected: map[uint64]bool{}}
	blocks, _ := decisions.Blocks()
	for i := range slices.Backward(blocks) {
		reached := false
		for part, err := range walk(blocks[i : i+1]) {
			if err != nil || isSuspect(part.Part) && (part.Record != nil || !part.block.IsTorn(part.Part)) {
				return decidedInputs{}
			}
			if part.isMessage() {
				d := decisionIn(part.Record)
				a.add(d)
				reached = reached || d.N == 1 || d.N != 0 && d.Cause <= input
			}
		}
		if reached {
			return a
		}
	}
	return decidedInputs{}
}

func (a *decidedInputs) add(d events.Decision) {
	if d.Last {
		a.decided = max(a.decided, d.Cause)
	}
	if _, is := d.Fact.(*events.Rejected); is {
		a.rejected[d.Cause] = true
	}
}
