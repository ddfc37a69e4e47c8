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
	// How many decoded inputs may wait. The journal reads further ahead, with a limit in bytes.
	decodeAhead = 256
	// How long a decision may wait for others to share its batch, while more inputs are at hand.
	gatherTime = 20 * time.Millisecond
	// A batch takes no more steps once it has this size, so a nearly full disk needs space for only one large step.
	gatherBytes = 4 << 20
	// recordOverhead is what the broker stores beside a decision's subject and body, headers included.
	recordOverhead = 256
)

// decider is a processor's state from one recovery to the next.
type decider struct {
	*Processor
	allocator *allocator.Allocator
	// chain is the value of the last decision made, stored or not.
	chain chain.Hash
	// fence is the last sequence known in the decision log.
	fence uint64
	// pending holds the decisions that are not known to be stored.
	pending []journal.Record
	// pendingBytes is the size that pending takes in the log. It is not reduced until all are stored.
	pendingBytes uint64
	// unfinished holds what was stored of a step that a crash cut short.
	unfinished journal.Step
	// upgraded is a scratch copy of an outdated state. Inputs are tried on it until one needs the upgrade.
	upgraded *allocator.Allocator
	lastTick events.Time
	// firstInput is the log's time at the first input since recovery, or 0.
	firstInput events.Time
	lastMark   uint64 // inputs plus decisions, at the last mark
}

// input is a decoded and hashed input, or the error that ended the reading.
type input struct {
	events.Input
	hash chain.Hash
	// midBatch is true if the next input was stored in the same batch, and so is about to arrive.
	midBatch bool
	err      error
}

// recoverAndDecide recovers, and then decides until something stops it.
func (p *Processor) recoverAndDecide(ctx context.Context) error {
	d := &decider{Processor: p}
	at, err := d.recover(ctx)
	if err != nil {
		return err
	}
	d.report()

	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	inputs := make(chan input, decodeAhead)
	wg.Go(func() { d.readInputs(ctx, at, inputs) })
	for {
		// Even after a read error, commit what was decided.
		readErr := d.gather(ctx, inputs)
		if err := d.commit(ctx); err != nil {
			return err
		}
		d.report()
		if readErr != nil {
			return readErr
		}
	}
}

// recover restores a state, and applies the decisions recorded since. It decides none of them again.
func (d *decider) recover(ctx context.Context) (journal.Position, error) {
	a, from, err := d.options.Restore(ctx)
	if err != nil {
		return journal.Position{}, err
	}
	d.allocator, d.lastMark = a, from.Input+from.N
	end, err := d.options.Log.End(ctx, journal.DecisionLog)
	if err != nil {
		return journal.Position{}, err
	}
	steps := journal.NewStepReader(ctx, d.options.Log, from)
	defer steps.Close()
	err = steps.Advance(journal.Goal{Stored: end.Seq}, func(step journal.Step) {
		d.allocator.Follow(step.Input, step.Decisions, step.Rules)
		d.noteTick(step.Input, step.Decisions)
	})
	if err != nil {
		return journal.Position{}, err
	}
	unfinished, at := steps.Unfinished()
	d.unfinished, d.chain, d.fence = unfinished, at.Chain, steps.Seen()
	d.options.Logger.Info("recovered", "input", at.Input, "n", at.N)
	return at, nil
}

// readInputs runs on its own goroutine, since decoding and hashing cost about as much as deciding.
func (d *decider) readInputs(ctx context.Context, after journal.Position, inputs chan<- input) {
	hash := chain.Hash(after.InputHash)
	for record, err := range d.options.Log.Read(ctx, journal.InputLog, after.Input, journal.Forever) {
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

// gather waits for an input, and decides it and any others that are ready, until their decisions fill a batch.
func (d *decider) gather(ctx context.Context, inputs <-chan input) error {
	var in input
	select {
	case in = <-inputs:
	case <-ctx.Done():
		return ctx.Err()
	}
	for deadline := time.Now().Add(gatherTime); in.err == nil; {
		d.decide(in)
		if len(d.pending) >= journal.MaxBatch || d.pendingBytes >= gatherBytes || time.Now().After(deadline) || len(inputs) == 0 && !in.midBatch {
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

func (d *decider) decide(in input) {
	began := time.Now()
	decisions := d.step(in.Input)
	d.options.OnStep(time.Since(began))
	d.firstInput = cmp.Or(d.firstInput, d.allocator.Position().Time)
	for _, decision := range decisions {
		var record journal.Record
		record, d.chain = journal.Seal(d.options.Cluster, decision, allocator.Rules, d.chain, in.hash)
		d.pending = append(d.pending, record)
		d.pendingBytes += uint64(len(record.Subject) + len(record.Data) + recordOverhead)
	}
	d.noteTick(in.Input, decisions)
}

func (d *decider) step(in events.Input) []events.Decision {
	switch cut := d.unfinished; {
	case cut.Decisions != nil:
		d.unfinished = journal.Step{}
		return d.allocator.Resume(in, cut.Decisions, cut.Rules)
	case d.allocator.Outdated() && d.needsNoUpgrade(in):
		d.allocator.Follow(in, nil, 0)
		return nil
	}
	d.upgraded = nil
	return d.allocator.Step(in)
}

// needsNoUpgrade reports whether an input would produce no decision except upgraded. The older release may already
// have processed it without a decision, and shown that moment to users, so the moment must not gain one now.
func (d *decider) needsNoUpgrade(in events.Input) bool {
	if tick, ok := in.Body.(*events.Tick); ok && tick.Open {
		return false
	}
	if d.upgraded == nil {
		d.upgraded = d.allocator.Clone()
	}
	in.Time = max(in.Time, d.upgraded.Position().Time) // a shift of the clock can wait for the upgrade too
	return !slices.ContainsFunc(d.upgraded.Step(in), func(decision events.Decision) bool { return decision.Fact.Kind() != events.KindUpgraded })
}

// noteTick records the last tick and mark, whoever sent them, to space out the next ones.
func (d *decider) noteTick(in events.Input, decisions []events.Decision) {
	if in.Kind != events.InputTick {
		return
	}
	at := d.allocator.Position()
	d.lastTick = at.Time
	if (journal.Step{Decisions: decisions}).Marked() {
		d.lastMark = at.Seq + at.N
	}
}

// report publishes the progress. No decision may be pending.
func (d *decider) report() {
	at := d.allocator.Position()
	d.progress.Store(Progress{
		Running:     true,
		Goal:        journal.Goal{Stored: d.fence, Decided: at.Seq},
		N:           at.N,
		Objects:     d.allocator.Objects(),
		Unmarked:    at.Seq + at.N - d.lastMark,
		Outdated:    d.allocator.Outdated(),
		firstInput:  d.firstInput,
		clock:       d.allocator.Clock(),
		due:         d.allocator.Due(),
		lastTick:    d.lastTick,
		nodeTimeout: time.Duration(*d.allocator.Config().WithDefaults().NodeTimeout),
	})
}
