package repair

import (
	"slices"
	"sync"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/server/filestore"
)

// judge weighs one stream's flaws against its cluster's other streams, which it reads only if it must.
type judge struct {
	log log
	// covered is the stream's sequence at the newest checkpoint.
	covered func() uint64
	answers func() answers
}

func (k *Keeper) newJudge(stream filestore.Stream) *judge {
	cluster, which := logOf(stream)
	j := &judge{log: which}
	j.covered = sync.OnceValue(func() uint64 { return k.newestCheckpoint(cluster)[which] })
	j.answers = sync.OnceValue(func() answers { return answersAfter(filestore.Open(k.dir, cluster.DecisionStream()), j.covered()) })
	return j
}

func (j *judge) isNeeded(f flaw) bool {
	return j.log != noLog && (f.before == 0 || f.before > j.covered())
}

// isMisframed tells a message with a changed length from one that was sent so, or else any sender could stop a start.
// An input that cannot be read has changed only if it was decided, and not rejected. Past a checkpoint, no trim has taken that evidence.
func (j *judge) isMisframed(r filestore.Record) bool {
	switch j.log {
	case decisionLog: // a user can have an ack stored there, but not headers of their own
		return r.HasHeaders() && decisionIn(r).N == 0 && decisionIn(r.Reframed()).N != 0
	case inputLog:
		return j.readsOnlyReframed(r) && r.Seq() <= j.answers().decided && !j.answers().rejected[r.Seq()]
	}
	return false
}

// mayBeMisframed holds for an input that no decision speaks of yet. To restore one could let a sender pass for another.
func (j *judge) mayBeMisframed(r filestore.Record) bool {
	return j.log == inputLog && j.readsOnlyReframed(r) && r.Seq() > j.answers().decided
}

func (j *judge) readsOnlyReframed(input filestore.Record) bool {
	return !isReadable(input) && isReadable(input.Reframed()) && input.Seq() > j.covered()
}

func isReadable(input filestore.Record) bool {
	_, failed := events.Message{Subject: input.Subject(), Data: input.Body()}.Decode().Body.(*events.Error)
	return !failed
}

// answers are the last input that a decision log shows to be decided, and those that it rejects.
type answers struct {
	decided  uint64
	rejected map[uint64]bool
}

// answersAfter reads the decisions back to those for an input. It returns nothing if any of them is damaged or gone.
func answersAfter(decisions filestore.Stream, input uint64) answers {
	a := answers{rejected: map[uint64]bool{}}
	blocks, _ := decisions.Blocks()
	for i := range slices.Backward(blocks) {
		reached := false
		for part, err := range walk(blocks[i : i+1]) {
			if err != nil || isSuspect(part.Part) && (part.Record != nil || !part.in.IsTorn(part.Part)) {
				return answers{}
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
	return answers{}
}

func (a *answers) add(d events.Decision) {
	if d.Last {
		a.decided = max(a.decided, d.Cause)
	}
	if _, is := d.Fact.(*events.Rejected); is {
		a.rejected[d.Cause] = true
	}
}
