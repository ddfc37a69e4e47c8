package processor

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/chain"
)

const (
	// Inputs that wait decoded. The log reads further ahead, bounded by bytes.
	decodeAhead = 256
	// How long a decision may wait for others to share its batch, while more inputs are at hand.
	gatherTime = 20 * time.Millisecond
	// No further step joins decisions of this size, so that a short disk need hold only one large step.
	gatherBytes = 4 << 20
	// recordOverhead is what the broker stores beside a decision's subject and body, headers included.
	recordOverhead = 256
)

// term is a processor's state from one recovery until it has to recover again.
type term struct {
	*Processor
	allocator *allocator.Allocator
	// chain is the value of the last decision made, stored or not.
	chain chain.Hash
	// fence is the last sequence known in the decision log.
	fence uint64
	// pending holds the decisions that are not known to be stored.
	pending []journal.Record
	// pendingBytes is the room that they take in the log, all of them until all are stored.
	pendingBytes uint64
	// unfinished holds what was stored of a step that a crash cut short.
	unfinished journal.Step
	// upgraded is a copy of a state that older rules left, on which inputs are tried until the upgrade is stored.
	upgraded *allocator.Allocator
	lastTick events.Time
	// firstInput is the log's time at the first input of the term, or 0.
	firstInput events.Time
	lastMark   uint64 // inputs plus decisions, at the last mark
}

// input is an input that is ready to be decided, or the error that ends them.
type input struct {
	events.Input
	hash chain.Hash
	// midBatch says that another input is on its way.
	midBatch bool
	err      error
}

// runTerm recovers, and then decides until something stops it.
func (p *Processor) runTerm(ctx context.Context) error {
	t := &term{Processor: p}
	at, err := t.recover(ctx)
	if err != nil {
		return err
	}
	t.report()

	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	inputs := make(chan input, decodeAhead)
	wg.Go(func() { t.readInputs(ctx, at, inputs) })
	for {
		// What was decided before an input failed to arrive still stands.
		readErr := t.gather(ctx, inputs)
		if err := t.commit(ctx); err != nil {
			return err
		}
		t.report()
		if readErr != nil {
			return readErr
		}
	}
}

// recover applies the recorded decisions that follow the state that it is given. It decides none of them again.
func (t *term) recover(ctx context.Context) (journal.Position, error) {
	a, from, err := t.options.Restore(ctx)
	if err != nil {
		return journal.Position{}, err
	}
	t.allocator, t.lastMark = a, from.Input+from.N
	end, err := t.options.Log.End(ctx, journal.DecisionLog)
	if err != nil {
		return journal.Position{}, err
	}
	steps := journal.NewStepReader(ctx, t.options.Log, from)
	defer steps.Close()
	err = steps.Advance(journal.Goal{Stored: end.Seq}, func(step journal.Step) {
		t.allocator.Follow(step.Input, step.Decisions, step.Rules)
		t.note(step.Input, step.Decisions)
	})
	if err != nil {
		return journal.Position{}, err
	}
	unfinished, at := steps.Unfinished()
	t.unfinished, t.chain, t.fence = unfinished, at.Chain, steps.Seen()
	t.options.Logger.Info("recovered", "input", at.Input, "n", at.N)
	return at, nil
}

// readInputs decodes and hashes beside the deciding, as they cost about as much.
func (t *term) readInputs(ctx context.Context, after journal.Position, inputs chan<- input) {
	hash := chain.Hash(after.InputHash)
	for record, err := range t.options.Log.Read(ctx, journal.InputLog, after.Input, journal.Forever) {
		next := input{err: err}
		if err == nil {
			hash = chain.Input(hash, record.Message)
			next = input{Input: record.Decode(), hash: hash, midBatch: record.MidBatch}
		}
		select {
		case inputs <- next:
		case <-ctx.Done():
			return
		}
	}
}

// gather waits for an input, and decides it and those at hand, until they fill a batch.
func (t *term) gather(ctx context.Context, inputs <-chan input) error {
	var in input
	select {
	case in = <-inputs:
	case <-ctx.Done():
		return ctx.Err()
	}
	for deadline := time.Now().Add(gatherTime); in.err == nil; {
		t.decide(in)
		if len(t.pending) >= journal.MaxBatch || t.pendingBytes >= gatherBytes || time.Now().After(deadline) || len(inputs) == 0 && !in.midBatch {
			return nil
		}
		select {
		case in = <-inputs:
		case <-time.After(time.Until(deadline)):
			return nil
		}
	}
	return in.err
}

func (t *term) decide(in input) {
	began := time.Now()
	decisions := t.step(in.Input)
	t.options.OnStep(time.Since(began))
	t.firstInput = cmp.Or(t.firstInput, t.allocator.Position().Time)
	for _, d := range decisions {
		var record journal.Record
		record, t.chain = journal.Seal(t.options.Cluster, d, allocator.Rules, t.chain, in.hash)
		t.pending = append(t.pending, record)
		t.pendingBytes += uint64(len(record.Subject) + len(record.Data) + recordOverhead)
	}
	t.note(in.Input, decisions)
}

func (t *term) step(in events.Input) []events.Decision {
	switch cut := t.unfinished; {
	case cut.Decisions != nil:
		t.unfinished = journal.Step{}
		return t.allocator.Resume(in, cut.Decisions, cut.Rules)
	case t.allocator.Outdated() && t.needsNoUpgrade(in):
		t.allocator.Follow(in, nil, 0)
		return nil
	}
	t.upgraded = nil
	return t.allocator.Step(in)
}

// needsNoUpgrade reports whether an input calls for nothing but the upgrade itself. The older release
// may have passed over it in silence, and a moment that it has shown must not gain a decision.
func (t *term) needsNoUpgrade(in events.Input) bool {
	if tick, ok := in.Body.(*events.Tick); ok && tick.Open {
		return false
	}
	if t.upgraded == nil {
		t.upgraded = t.allocator.Clone()
	}
	in.Time = max(in.Time, t.upgraded.Position().Time) // a shift of the clock can wait for the upgrade too
	return !slices.ContainsFunc(t.upgraded.Step(in), func(d events.Decision) bool { return d.Fact.Kind() != events.KindUpgraded })
}

// note remembers ticks and marks, whoever sent them, so that the next come no sooner than they should.
func (t *term) note(in events.Input, decisions []events.Decision) {
	if in.Kind != events.InputTick {
		return
	}
	at := t.allocator.Position()
	t.lastTick = at.Time
	if (journal.Step{Decisions: decisions}).Marked() {
		t.lastMark = at.Seq + at.N
	}
}

// report publishes the term's progress. Nothing may be pending.
func (t *term) report() {
	at := t.allocator.Position()
	t.progress.Store(Progress{
		Running:     true,
		Goal:        journal.Goal{Stored: t.fence, Decided: at.Seq},
		N:           at.N,
		Objects:     t.allocator.Objects(),
		Unmarked:    at.Seq + at.N - t.lastMark,
		Outdated:    t.allocator.Outdated(),
		firstInput:  t.firstInput,
		clock:       t.allocator.Clock(),
		due:         t.allocator.Due(),
		lastTick:    t.lastTick,
		nodeTimeout: time.Duration(*t.allocator.Config().WithDefaults().NodeTimeout),
	})
}
