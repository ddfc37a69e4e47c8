package allocator

import (
	"bytes"
	"slices"

	"github.com/allot/allot/events"
)

// Resume finishes a step of which only the first decisions were recorded, under the given version of
// the rules. It applies those, and returns the rest. If these rules would have begun the step in the
// same way, the rest is exactly what Step would have returned.
func (a *Allocator) Resume(in events.Input, recorded []events.Decision, version int) []events.Decision {
	trial := a.Clone()
	if version < Rules {
		trial.s.Upgrade(Rules) // with no decision, so that the two steps can be compared
	}
	whole := trial.Step(in)
	agrees := len(whole) > len(recorded) && slices.EqualFunc(recorded, whole[:len(recorded)], sameDecision)
	if agrees && version == Rules {
		*a = *trial
		return whole[len(recorded):]
	}
	a.Follow(in, recorded, version)
	a.upgrade()
	if agrees {
		a.repeat(whole[len(recorded):])
	} else {
		a.step.resuming = slices.ContainsFunc(recorded, func(d events.Decision) bool { return !d.Fact.Kind().IsPreface() })
		a.repairStep(in)
	}
	return a.finishStep()
}

// sameDecision overlooks that rules version 1 gave a gang's members no index. An upgrade gives them their ranks, as these rules would have.
func sameDecision(recorded, decided events.Decision) bool {
	if was, ok := recorded.Fact.(*events.Allocated); ok && was.Index == nil {
		indexed := *was
		indexed.Index, recorded.Fact = was.Rank, &indexed
	}
	return bytes.Equal(recorded.Encode(), decided.Encode())
}

// repeat decides the facts of some decisions again, under new numbers.
func (a *Allocator) repeat(decisions []events.Decision) {
	for _, d := range decisions {
		a.emit(d.Fact)
	}
	a.fileAlone()
	a.reshare()
}

// repairStep finishes a step whose recorded part these rules would not have decided. It handles the
// input a second time, which does no harm.
func (a *Allocator) repairStep(in events.Input) {
	for id := range a.s.Requests() {
		if r := a.s.Request(id); r.Gang {
			a.repairGang(r)
		}
		a.wrapUp(id)
	}
	a.decide(in)
	if len(a.step.decisions) == 0 {
		a.emit(&events.Resumed{})
	}
}
