package past_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector/past"
	"github.com/allot/allot/snapshot"
)

func cut(inputs []events.Message, when events.When) (kept []events.Message, err error) {
	all := func(yield func(events.Message, error) bool) {
		for i := 0; i < len(inputs) && yield(inputs[i], nil); i++ {
		}
	}
	state := allocator.New()
	for m, err := range past.Cut(all, when, events.Time(time.Now().UnixMilli()), state.Clock) {
		if err != nil {
			return nil, err
		}
		state.Step(m.Decode())
		kept = append(kept, m)
	}
	return kept, nil
}

// check requires a moment to be the state after the given number of inputs, both on a server and in a file.
func (w *world) check(t *testing.T, when events.When, inputs int) {
	t.Helper()
	kept, cutErr := cut(w.inputs, when)
	if inputs == 0 {
		_, err := w.at(when).Now(t.Context())
		earliest := fmt.Sprintf("input 1 at %s", events.AtTime(w.inputs[0].Time))
		if codeOf(err) != events.CodeNotKept || !strings.HasSuffix(err.Error(), earliest) || fmt.Sprint(cutErr) != err.Error() {
			t.Fatalf("at %s: got %v, and from a file %v", when, err, cutErr)
		}
		return
	}
	if cutErr != nil || len(kept) != inputs {
		t.Fatalf("at %s: a file is cut after %d inputs, and not %d: %v", when, len(kept), inputs, cutErr)
	}
	if diff := cmp.Diff(everything(t.Context(), decided(kept)), everything(t.Context(), w.at(when))); diff != "" {
		t.Fatalf("at %s (-cut log +rebuilt):\n%s", when, diff)
	}
	var got, want bytes.Buffer
	for d, err := range w.at(when).Decisions(t.Context(), events.DecisionsQuery{}) {
		got.Write(must(d, err).ForOthers().Encode())
	}
	for _, d := range w.decisions {
		if d.Cause <= uint64(inputs) {
			want.Write(d.ForOthers().Encode())
		}
	}
	if !bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Fatalf("at %s: the decisions are not those of the first %d inputs", when, inputs)
	}
}

func TestAMomentIsTheLogCutAfterIt(t *testing.T) {
	stepsBack := 0
	for seed := range uint64(4) {
		w, random := newWorld(t, seed), rand.New(rand.NewPCG(seed, 1))
		seqs := []int{len(w.inputs), 1, checkpointEvery + 1, checkpointEvery, checkpointEvery - 1}
		for i := 1; i < len(w.inputs); i++ {
			if w.inputs[i].Time < w.inputs[i-1].Time {
				seqs, stepsBack = append(seqs, i+1), stepsBack+1
			}
		}
		for round, store := range []*snapshot.Store{w.store, newStore(t)} {
			w.rebuildFrom(t, store)
			w.check(t, "0", 0)
			w.check(t, events.AtTime(w.inputs[0].Time-1), 0)
			for _, seq := range append(seqs[round*len(seqs)/2:], 1+random.IntN(len(w.inputs)), 1+random.IntN(len(w.inputs))) {
				at := w.inputs[seq-1].Time + events.Time(random.IntN(3)-1)
				w.check(t, events.AtTime(at), w.lastBy(at))
				w.check(t, events.AfterInput(uint64(seq)), seq)
			}
		}
	}
	if stepsBack == 0 {
		t.Error("no log had a clock that steps back")
	}
}

func TestAMomentIsRebuiltOnceFromTheNearestCheckpoint(t *testing.T) {
	w := newWorld(t, 1)
	middle := w.inputs[2*checkpointEvery+10]
	for _, when := range []events.When{events.AfterInput(middle.Seq), events.AtTime(middle.Time)} {
		w.rebuildFrom(t, w.store)
		w.read.Store(0)
		at := must(w.at(when).Now(t.Context()))
		first := w.read.Load()
		if most := int64(at.Seq%checkpointEvery) + 1; first > most {
			t.Errorf("at %s: %d steps were read, and %d would do", when, first, most)
		}
		everything(t.Context(), w.at(when))
		if w.read.Load() != first {
			t.Errorf("at %s: further pages read %d steps", when, w.read.Load()-first)
		}
	}
}

func TestCheckpointsOfOtherLogsDoNotMislead(t *testing.T) {
	w := newWorld(t, 2)
	// Its time is earlier than that of the log's own checkpoints, although its input is later.
	other := snapshot.Header{Position: snapshot.Position{Input: uint64(len(w.inputs) - 1)}, Origin: snapshot.Origin{LastInput: [32]byte{1}}}
	must(0, w.store.Save(other, allocator.New().Image()))
	for seq := len(w.inputs); seq > 0; seq -= 10 {
		at := w.inputs[seq-1].Time
		w.check(t, events.AtTime(at), w.lastBy(at))
	}
}

func TestTheFutureIsRefused(t *testing.T) {
	w := newWorld(t, 3)
	for when, want := range map[events.When]string{
		events.AfterInput(uint64(len(w.inputs) + 1)): fmt.Sprint("the last is ", len(w.inputs)),
		"2999-01-01T00:00:00Z":                       "it is now",
	} {
		_, live := w.at(when).Now(t.Context())
		_, offline := cut(w.inputs, when)
		for _, err := range []error{live, offline} {
			if codeOf(err) != events.CodeFuture || !strings.Contains(err.Error(), want) {
				t.Errorf("at %s: got %v", when, err)
			}
		}
	}
}

func TestASlowRebuildHoldsUpNothingAndIsNotLost(t *testing.T) {
	const done, wanted = 40, 50
	w := newWorld(t, 4)
	w.rebuildFrom(t, newStore(t))
	must(w.at("5").Now(t.Context()))
	stuck := make(chan struct{})
	w.onRead = func(ctx context.Context) error {
		if w.read.Load() == done {
			close(stuck)
			<-ctx.Done()
		}
		return ctx.Err()
	}
	ctx, giveUp := context.WithCancel(t.Context())
	refused := make(chan error)
	go func() {
		_, err := w.at(events.AfterInput(wanted)).Now(ctx)
		refused <- err
	}()
	<-stuck
	got := []uint64{must(w.at("").Now(t.Context())).Seq, must(w.at("5").Now(t.Context())).Seq}
	if want := []uint64{uint64(len(w.inputs)), 5}; !slices.Equal(got, want) {
		t.Errorf("meanwhile, the present and a kept moment are after inputs %v, and not %v", got, want)
	}
	giveUp()
	if err := <-refused; codeOf(err) != events.CodeUnavailable {
		t.Fatalf("a rebuild that ran out of time: %v", err)
	}
	w.onRead = nil
	w.check(t, events.AfterInput(wanted), wanted)
	if w.read.Load() != wanted {
		t.Errorf("%d steps were read in all, to reach input %d", w.read.Load(), wanted)
	}
}
