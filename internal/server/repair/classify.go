package repair

import (
	"slices"
	"sync"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/server/filestore"
)

// classifier uses a cluster's other streams to classify one stream's flaws. It reads them only when needed.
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

// isMisframed tells a corrupted length from a message that was sent that way, since otherwise any sender could stop a start. An
// unreadable input was corrupted only if it was decided and not rejected. After the newest checkpoint, that evidence is never trimmed.
func (c *classifier) isMisframed(r filestore.Record) bool {
	switch c.log {
	case decisionLog: // a stored ack cannot have a sender's headers
		return r.HasHeaders() && decisionIn(r).N == 0 && decisionIn(r.Reframed()).N != 0
	case inputLog:
		return c.readsOnlyReframed(r) && r.Seq() <= c.answers().decided && !c.answers().rejected[r.Seq()]
	}
	return false
}

// mayBeMisframed is true for a suspect input that is still undecided. It is not restored, as that could let one sender impersonate another.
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

// decidedInputs is what a decision log says of the inputs: the last one decided, and which were rejected.
type decidedInputs struct {
	decided  uint64
	rejected map[uint64]bool
}

// answersAfter reads the decision log backwards as far as an input. It returns the zero value if any of those decisions is damaged or gone.
func answersAfter(decisions filestore.Stream, input uint64) decidedInputs {
	a := decidedInputs{rejected: map[uint64]bool{}}
	blocks, _ := decisions.Blocks()
	for _, block := range slices.Backward(blocks) {
		reached := false
		for part, err := range walk(block) {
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
