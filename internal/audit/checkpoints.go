package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/internal/audit/checker"
	"github.com/allot/allot/snapshot"
)

// open starts the audit from a checkpoint.
func (a *auditor) open(in *input) (err error) {
	at, image := in.Checkpoint.Position, in.Checkpoint.Image
	a.Head, a.covered, a.rules = Head{at.N, at.Chain}, at.Input, image.Header.Rules
	a.Opening, a.in = Opening{at.Input, a.Head}, input{hash: in.hash}
	a.in.Seq = at.Input
	if a.expect != nil && a.expect.N != 0 && a.expect.N < at.N {
		return fmt.Errorf("the expected head cannot be confirmed: it is decision %d, and the log has been trimmed through decision %d; "+
			"audit the archive with it, and give that audit's head to this one", a.expect.N, at.N)
	}
	a.checker, err = checker.Resume(checkerState(image))
	if err == nil {
		a.allocator, err = allocator.Restore(image)
	}
	if err != nil {
		return checkpointDifference(in, fmt.Sprint("holds a state that cannot be: ", err))
	}
	a.log.fill(a.Head)
	if first := a.log.peek(); !a.log.live && first != nil && first.n <= at.N {
		d := checkpointDifference(in, fmt.Sprintf("opens the inputs, so the decisions from %d to %d cannot be verified", first.n, at.N))
		d.Advice = "The log was trimmed between the two exports, or the files are of different spans. " + exportAdvice
		return d
	}
	return a.checkExpected()
}

// confirm checks that a later checkpoint equals the state that the audit has reached.
func (a *auditor) confirm(in *input) error {
	switch at := in.Checkpoint.Position; {
	case a.Head != Head{at.N, at.Chain}:
		return checkpointDifference(in, fmt.Sprintf("has the head %s, and the log before it has %s", Head{at.N, at.Chain}, a.Head))
	case in.hash != a.in.hash:
		return checkpointDifference(in, "has another input hash than the log before it: it was changed, or an input since the last decision was")
	}
	if recorded, expected := firstDifference(in.Checkpoint.Image, snapshot.AsStored(a.allocator.Image())); recorded != expected {
		d := checkpointDifference(in, "does not hold the state that the log before it leads to")
		d.Recorded, d.Expected = recorded, cmp.Or(expected, "nothing")
		return d
	}
	a.Confirmed++
	return nil
}

func checkpointDifference(checkpoint *input, problem string) *Difference {
	d := &Difference{Problem: fmt.Sprintf("the checkpoint after input %d %s", checkpoint.Seq, problem)}
	if checkpoint.Place.Name != "" {
		d.Place = checkpoint.Place.String()
	}
	return d
}

// firstDifference returns, as JSON, the first record in which two images differ. A missing record is the empty string.
func firstDifference(x, y *state.Image) (string, string) {
	d := cmp.Or(
		firstUnequal([]state.ImageHeader{x.Header}, []state.ImageHeader{y.Header}),
		firstUnequal(x.Nodes, y.Nodes), firstUnequal(x.Requests, y.Requests),
		firstUnequal(x.Allocations, y.Allocations), firstUnequal(x.Ended, y.Ended))
	return d[0], d[1]
}

func firstUnequal[T any](xs, ys []T) [2]string {
	record := func(records []T, i int) (text []byte) {
		if i < len(records) {
			text, _ = json.Marshal(records[i]) // these records always marshal
		}
		return text
	}
	for i := range max(len(xs), len(ys)) {
		if x, y := record(xs, i), record(ys, i); !bytes.Equal(x, y) {
			return [2]string{string(x), string(y)}
		}
	}
	return [2]string{}
}
