package allocator_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit/checker"
	"github.com/allot/allot/snapshot"
	"github.com/allot/allot/test/releasetest"
)

// release is the last released program, and the inputs that it has been given.
type release struct {
	program string
	log     []events.Message
}

// decide adds some inputs, and returns the decisions for all, by their cause.
func (r *release) decide(t *testing.T, more ...events.Message) map[uint64][]events.Decision {
	r.log = append(r.log, more...)
	replay := exec.Command(r.program, "replay", "-")
	replay.Stdin = strings.NewReader(formatLog(r.log))
	out, err := replay.Output()
	must(t, err)
	steps := map[uint64][]events.Decision{}
	for line := range bytes.Lines(out) {
		var d events.Decision
		must(t, json.Unmarshal(line, &d))
		steps[d.Cause] = append(steps[d.Cause], d)
	}
	return steps
}

func (s *script) handToRelease(t *testing.T) {
	var err error
	s.released = &release{program: releasetest.Program(t)}
	s.checker, err = checker.Resume(checker.State{Config: state.FirstConfig(releasetest.Rules), Rules: releasetest.Rules})
	must(t, err)
}

// fromCheckpoint restores an allocator from a checkpoint of the version that its rules wrote.
func fromCheckpoint(t *testing.T, a *allocator.Allocator) *allocator.Allocator {
	var file bytes.Buffer
	must(t, snapshot.Write(&file, snapshot.Header{}, a.Image()))
	checkpoint, err := snapshot.Read(&file)
	must(t, err)
	restored, err := allocator.Restore(checkpoint.Image)
	must(t, err)
	return restored
}

// underWay has the deadline of each allocation that has been told to stop, and counts the reservations.
type underWay struct {
	deadlines map[events.AllocationID]events.Time
	claims    int
}

func (u *underWay) follow(step []events.Decision) {
	for _, d := range step {
		switch f := d.Fact.(type) {
		case *events.Preempting:
			u.deadlines[f.Allocation] = f.Deadline
		case *events.Released:
			delete(u.deadlines, f.Allocation)
		case *events.Reserved:
			u.claims++
		case *events.Unreserved:
			u.claims--
		}
	}
}

// The release decides the golden logs. They are upgraded after each input that leaves a reservation or a preemption under way.
func TestAnUpgradeUnderContentionLosesNoWork(t *testing.T) {
	t.Parallel()
	program, upgrades, victims := releasetest.Program(t), 0, 0
	for _, path := range goldenLogs(t) {
		log := readLog(t, path)
		steps := (&release{program: program}).decide(t, log...)
		a, u := allocator.New(), underWay{deadlines: map[events.AllocationID]events.Time{}}
		for _, message := range log {
			a.Follow(message.Decode(), steps[message.Seq], releasetest.Rules)
			u.follow(steps[message.Seq])
			if len(steps[message.Seq]) > 0 && u.claims+len(u.deadlines) > 0 {
				upgrades, victims = upgrades+1, victims+len(u.deadlines)
				crossUpgrade(t, a.Clone(), maps.Clone(u.deadlines))
			}
		}
	}
	t.Logf("%d upgrades, with %d victims in their grace", upgrades, victims)
	if victims == 0 {
		t.Error("no preemption was under way")
	}
}

// crossUpgrade goes on until the last victim's deadline. Only a tick may stop other work, since that plans by the new rules.
func crossUpgrade(t *testing.T, followed *allocator.Allocator, deadlines map[events.AllocationID]events.Time) {
	restored, from := fromCheckpoint(t, followed), followed.Position()
	try := func(at events.Time, sender string, body events.Body) []events.Decision {
		step := followed.Try(at, sender, body)
		must(t, sameStep(events.Input{Seq: from.Seq}, restored.Try(at, sender, body), step))
		return step
	}
	first := try(from.Time, "nobody", &events.Request{ID: "huge", Resources: events.Resources{"unheard-of": events.Unit}})
	if first[0].Fact.Kind() != events.KindUpgraded {
		t.Fatalf("after input %d, the first step is:\n%s", from.Seq, showSteps(true, first))
	}
	for _, d := range first {
		if kind := d.Fact.Kind(); kind == events.KindPreempting || kind == events.KindReleased {
			t.Fatalf("the upgrade after input %d stops work: %s", from.Seq, d.Encode())
		}
	}
	times := slices.Compact(slices.Sorted(maps.Values(deadlines)))
	for _, at := range slices.Insert(times, 0, from.Time) {
		for _, d := range try(at, "", &events.Tick{SpareNodes: true}) {
			if f, ends := d.Fact.(*events.Released); ends && deadlines[f.Allocation] == at {
				delete(deadlines, f.Allocation)
			}
		}
	}
	if len(deadlines) > 0 {
		t.Fatalf("after an upgrade at input %d, these did not end at their deadlines: %v", from.Seq, deadlines)
	}
}
