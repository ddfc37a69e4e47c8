package ledger_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/projector/ledger"
	"github.com/allot/allot/test/journaltest"
	"github.com/allot/allot/test/workload"
)

func must[T any](value T, err error) T { return journaltest.Must(value, err) }

// run is a log as it is decided, with the state after each input.
type run struct {
	state     *allocator.Allocator
	states    []*allocator.Allocator
	decisions []events.Decision
	// batch is how many decisions a reader is given at once.
	batch int
	// starts records the n from which each read began. Read it only after the readers have stopped.
	starts []uint64
	// opening is the state through which the log is trimmed.
	opening atomic.Pointer[allocator.Allocator]
}

func newRun() *run { return &run{state: allocator.New(), batch: 1000} }

// labelSets has keys and values that begin with one another.
var labelSets = []events.Map[string]{nil, {"team": "a"}, {"team": "a b", "te": "am"}, {"team": ""}, {"team": "é", "teams": "a"}}

func randomRun(seed uint64) *run {
	r := newRun()
	r.batch = 1 + int(seed%50)
	workload.Generate(seed, func(in events.Input) []events.Decision {
		if request, ok := in.Body.(*events.Request); ok {
			labelled := *request
			labelled.Labels, in.Body = labelSets[int(in.Seq)%len(labelSets)], &labelled
		}
		return r.decide(in)
	})
	return r
}

func (r *run) decide(in events.Input) []events.Decision {
	step := r.state.Step(in)
	r.states, r.decisions = append(r.states, r.state.Clone()), append(r.decisions, step...)
	return step
}

func (r *run) send(at events.Time, sender string, body events.Body) {
	subject := events.DefaultCluster.InputSubject(body.Kind(), sender)
	r.decide(events.Message{Seq: uint64(len(r.states) + 1), Time: at, Subject: subject, Data: events.Encode(body)}.Decode())
}

func (r *run) After(ctx context.Context, n uint64) ([]events.Decision, string, bool, error) {
	r.starts = append(r.starts, n)
	if opening := must(r.Earliest(ctx)); n < opening.N {
		return nil, "", false, &projector.TrimmedError{Opening: opening}
	}
	end := min(int(n)+r.batch, len(r.decisions))
	chain, err := r.Chain(ctx, uint64(end))
	return r.decisions[n:end], chain, end < len(r.decisions), err
}

func (r *run) Chain(_ context.Context, n uint64) (string, error) {
	if n == 0 || n > uint64(len(r.decisions)) {
		return "", nil
	}
	return fmt.Sprintf("%x", sha256.Sum256(r.decisions[n-1].Encode())), nil
}

func (r *run) Earliest(context.Context) (events.Moment, error) {
	if opening := r.opening.Load(); opening != nil {
		at := opening.Position()
		return events.Moment{N: at.N, Seq: at.Seq, Time: at.Time}, nil
	}
	return events.Moment{}, nil
}

func (r *run) Opening(ctx context.Context) (*state.Image, string, error) {
	opening := r.opening.Load()
	if opening == nil {
		return nil, "", nil
	}
	return opening.Image(), must(r.Chain(ctx, opening.Position().N)), nil
}

// follow keeps a ledger of the run in a folder, until stop is called or the test ends.
func (r *run) follow(t testing.TB, dir string) (l *ledger.Ledger, stop func()) {
	l = ledger.New(dir, slog.New(slog.NewTextHandler(t.Output(), nil)))
	ctx, cancel := context.WithCancel(t.Context())
	var following sync.WaitGroup
	following.Go(func() { _ = l.Follow(ctx, r) })
	stop = func() { cancel(); following.Wait() }
	t.Cleanup(stop)
	return l, stop
}

// views queries a ledger as of a state.
func views(l *ledger.Ledger, state *allocator.Allocator) client.Views {
	p := projector.Offline(state)
	p.SetLedger(l)
	return client.NewViews(p.As("joe"))
}
