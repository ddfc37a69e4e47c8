package allocator_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit/checker"
)

func asJSON(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func sameJSON(what string, got, want any) error {
	if got, want := asJSON(got), asJSON(want); !bytes.Equal(got, want) {
		return fmt.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
	return nil
}

// sameState compares all that can be seen of two allocators.
func sameState(got, want *allocator.Allocator) error {
	return cmp.Or(
		sameJSON("image", got.Image(), want.Image()),
		sameJSON("queues", got.Queues(), want.Queues()),
		sameJSON("nodes", slices.Collect(got.Nodes("")), slices.Collect(want.Nodes(""))),
		sameJSON("requests", maps.Collect(got.Requests(0)), maps.Collect(want.Requests(0))))
}

// stored restores an allocator from an image that has been through MessagePack, as a checkpoint has.
func stored(a *allocator.Allocator) (*allocator.Allocator, error) {
	var data bytes.Buffer
	var image state.Image
	enc, dec := msgpack.NewEncoder(&data), msgpack.NewDecoder(&data)
	enc.SetCustomStructTag("json")
	dec.SetCustomStructTag("json")
	if err := errors.Join(enc.Encode(a.Image()), dec.Decode(&image)); err != nil {
		return nil, err
	}
	return allocator.Restore(&image)
}

func TestRestoredDecidesAlike(t *testing.T) {
	t.Parallel()
	forEachSeed(t, func(h *history) error {
		return h.beforeEachInput(func(a *allocator.Allocator, i int) error {
			restored, err := allocator.Restore(a.Image())
			if (h.inputs[i].Seq+h.seed)%5 == 0 && err == nil {
				if restored, err = stored(a); err == nil {
					err = sameState(restored, a)
				}
			}
			if err != nil {
				return err
			}
			return h.goesOn(restored, i, h.horizon(i))
		})
	})
}

// Each of the two goes its own way in turn, which the other must not notice.
func TestCloneDecidesAlike(t *testing.T) {
	t.Parallel()
	forEachSeed(t, func(h *history) error {
		a := allocator.New()
		for i := range h.inputs {
			astray := a.Clone()
			if h.inputs[i].Seq%2 == 0 {
				a, astray = astray, a
			}
			for _, in := range slices.Backward(h.inputs[i:min(i+6, len(h.inputs))]) {
				astray.Step(in)
			}
			if err := h.goesOn(a, i, i+1); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestFollowerDecidesAlike(t *testing.T) {
	t.Parallel()
	forEachSeed(t, func(h *history) error {
		follower := allocator.New()
		return h.beforeEachInput(func(a *allocator.Allocator, i int) (err error) {
			if h.horizon(i) == len(h.inputs) {
				err = sameState(follower, a)
			}
			err = cmp.Or(err, h.goesOn(follower.Clone(), i, h.horizon(i)))
			recorded := slices.Clone(h.steps[i])
			for k := 0; k < len(recorded) && err == nil; k++ {
				recorded[k], err = events.DecodeDecision(recorded[k].Encode())
			}
			follower.Follow(h.log[i].Header(), recorded, allocator.Rules)
			return err
		})
	})
}

func TestResumeAfterAnyDecisionEndsAlike(t *testing.T) {
	t.Parallel()
	forEachSeed(t, func(h *history) error {
		return h.beforeEachInput(func(a *allocator.Allocator, i int) error {
			for cut := 1; cut < len(h.steps[i]); cut++ {
				resumed := a.Clone()
				rest := resumed.Resume(h.inputs[i], h.steps[i][:cut], allocator.Rules)
				if err := cmp.Or(sameStep(h.inputs[i], rest, h.steps[i][cut:]), h.goesOn(resumed, i+1, min(i+2, len(h.inputs)))); err != nil {
					return fmt.Errorf("cut after %d: %w", cut, err)
				}
			}
			return nil
		})
	})
}

// The release before this one is stood in for by these rules, with their version changed.
func TestAnUpgradeAtAnyDecisionLosesNothing(t *testing.T) {
	t.Parallel()
	cuts := map[bool]int{}
	forEachSeed(t, func(h *history) error {
		older := allocator.New()
		for i, in := range h.inputs {
			if c, ends := in.Body.(*events.Complete); ends && c.FailedToStart {
				break // the last release had no failed starts, so an upgrade forgets which of them a node has answered for
			}
			if cut := int(in.Seq+h.seed) % (len(h.steps[i]) + 1); cut < len(h.steps[i]) && older.Position().N+uint64(cut) > 0 {
				compared, err := h.crossesWithin(older.Clone(), i, cut)
				if err != nil {
					return fmt.Errorf("input %d, cut after %d: %w", in.Seq, cut, err)
				}
				if cut > 0 {
					cuts[compared]++
				}
			}
			older.Follow(in, h.steps[i], allocator.Rules-1)
		}
		return nil
	})
	if cuts[true] <= cuts[false] {
		t.Errorf("only %d steps that were cut short could be compared, and %d could not", cuts[true], cuts[false])
	}
}

// crossesWithin upgrades an allocator after some of the decisions for an input. If one that upgraded before the step begins it
// in the same way, they must end it in the same way. It reports whether that could be compared.
func (h *history) crossesWithin(a *allocator.Allocator, i, cut int) (compared bool, err error) {
	follower, recorded, rules := a.Clone(), h.steps[i][:cut], allocator.Rules-1
	whole := a.Clone().Step(h.inputs[i])
	var rest []events.Decision
	if cut == 0 {
		rest, rules = a.Step(h.inputs[i]), allocator.Rules
	} else {
		rest = a.Resume(h.inputs[i], recorded, rules)
	}
	follower.Follow(h.inputs[i], slices.Concat(recorded, rest), rules)
	if err := cmp.Or(sameState(follower, a), a.CheckSettled(rest), check(checker.New(), append(slices.Clone(h.steps[:i]), recorded, rest)...)); err != nil {
		return false, err
	}
	begun, facts := unnumbered(recorded), unnumbered(whole)
	if len(facts) <= len(begun)+1 || !slices.Equal(begun, facts[1:len(begun)+1]) {
		return false, sameJSON("the first decision", rest[0].Fact.Kind(), events.KindUpgraded)
	}
	return true, sameJSON("the rest", unnumbered(rest), slices.Delete(facts, 1, len(begun)+1))
}

var seniorityKey = regexp.MustCompile(`,"seniority":\d+`)

// unnumbered returns some facts without the numbers that an upgrade shifts. The upgrade takes the place of an opened decision.
func unnumbered(decisions []events.Decision) (facts []string) {
	for _, d := range decisions {
		if d.Fact.Kind() != events.KindOpened {
			facts = append(facts, fmt.Sprint(d.Fact.Kind(), " ", string(seniorityKey.ReplaceAll(asJSON(d.Fact), nil))))
		}
	}
	return facts
}

// underOtherRules returns what a release would decide that places work the other way round.
func underOtherRules(a *allocator.Allocator, in events.Input) ([]events.Decision, error) {
	image := a.Image()
	config := *image.Header.Config
	if config.Placement = events.PlacementPack; image.Header.Config.Placement == events.PlacementPack {
		config.Placement = events.PlacementSpread
	}
	image.Header.Config = &config
	other, err := allocator.Restore(image)
	if err != nil {
		return nil, err
	}
	return other.Step(in), nil
}

// Every step here is begun under other rules, cut short, and finished under these.
func TestResumeOfOtherRulesEndsSound(t *testing.T) {
	t.Parallel()
	forEachSeed(t, func(h *history) error {
		a, follower, c := allocator.New(), allocator.New(), checker.New()
		for _, in := range h.inputs {
			step, err := underOtherRules(a, in)
			if err != nil {
				return err
			}
			if len(answerOf(step)) < 2 {
				step = a.Step(in)
			} else {
				step = step[:1+(in.Seq+h.seed)%uint64(len(step))]
				step[len(step)-1].Last = false
				if step = append(step, a.Resume(in, step, allocator.Rules)...); !step[len(step)-1].Last {
					return fmt.Errorf("the step of input %d does not end", in.Seq)
				}
			}
			if err := cmp.Or(check(c, step), a.CheckSettled(step)); err != nil {
				return err
			}
			follower.Follow(in, step, allocator.Rules)
		}
		return sameState(a, follower)
	})
}
