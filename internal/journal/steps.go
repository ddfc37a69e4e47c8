package journal

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/snapshot"
)

// Position is a place in both logs, between two steps.
type Position = snapshot.Position

// Start returns the position at which logs begin, given the checkpoint that they open with, or nil.
func Start(opening *snapshot.Checkpoint) Position {
	if opening == nil {
		return Position{}
	}
	return opening.Position
}

// Step is an input and all its recorded decisions, of which there may be none.
type Step struct {
	// Input has only the header, since following a step needs no more.
	Input     events.Input
	Decisions []events.Decision
	// Rules is the version of the rules that made the first decision.
	Rules int
	// Bytes is the stored size of the decisions. Only a [StepReader] sets it.
	Bytes int
	// After is the position once the step is done.
	After Position
}

// Marked reports whether a checkpoint may be taken after the step.
func (s Step) Marked() bool {
	return slices.ContainsFunc(s.Decisions, func(d events.Decision) bool { return d.Fact.Kind() == events.KindMarked })
}

// Goal is how far to read.
type Goal struct {
	// Stored is the last sequence to read from the decision log.
	Stored uint64
	// Decided is an input whose decisions, if any, all lie at or before Stored. It may be 0. Only a
	// processor knows it: the logs show that an input had no decisions only once a later input has some.
	Decided uint64
}

// StepReader reads the two logs side by side, and puts each input together with its decisions.
//
// A message in the decision log is a decision only if it extends the chain. Any other is foreign.
type StepReader struct {
	ctx               context.Context
	source            Source
	inputs, decisions cursor

	// at.Input is the last complete step's input. at.N is the last decision, which may belong to the open step.
	at   Position
	open Step
	// ahead has the inputs after at.Input that were read to verify a decision.
	ahead    []hashedInput
	inputEnd uint64 // the input log is at least this long
	seen     uint64
	// lastOffChain is the n of the last message that looked like a decision and failed the chain. A real decision resets it.
	lastOffChain uint64
}

type cursor struct {
	next func() (Record, error, bool)
	stop func()
}

type hashedInput struct {
	header events.Input
	hash   chain.Hash
}

// NewStepReader reads on from a position, until the context is done or the reader is closed.
func NewStepReader(ctx context.Context, source Source, from Position) *StepReader {
	from.Shifts = slices.Clip(from.Shifts)
	r := &StepReader{ctx: ctx, source: source, at: from, seen: from.Sequence(from.N)}
	r.inputs.next, r.inputs.stop = iter.Pull2(source.Read(ctx, InputLog, from.Input, Forever))
	r.decisions.next, r.decisions.stop = iter.Pull2(source.Read(ctx, DecisionLog, r.seen, Forever))
	return r
}

func (r *StepReader) Close() {
	r.inputs.stop()
	r.decisions.stop()
}

// Seen is the sequence of the last message that has been read from the decision log.
func (r *StepReader) Seen() uint64 { return r.seen }

// Foreign counts the foreign messages from the start of the decision log through [StepReader.Seen].
func (r *StepReader) Foreign() uint64 { return r.seen - r.at.N }

// Unfinished returns the decisions read so far, if any, of a step whose last decision is missing. The
// position's N and Chain include those decisions, but its Input is the one before their cause.
func (r *StepReader) Unfinished() (Step, Position) { return r.open, r.at }

// Advance reads to a goal, waiting for new messages if needed, and calls visit with each complete step
// in order. After an error, the reader cannot be used again.
func (r *StepReader) Advance(goal Goal, visit func(Step)) error {
	r.inputEnd = max(r.inputEnd, goal.Decided)
	for r.seen < goal.Stored {
		if _, _, err := r.next(visit); err != nil {
			return err
		}
	}
	for r.at.Input < goal.Decided {
		if _, err := r.hashThrough(r.at.Input + 1); err != nil {
			return err
		}
		visit(r.finishStep())
	}
	return nil
}

// next reads one message of the decision log, and visits the steps that it completes.
func (r *StepReader) next(visit func(Step)) (stored Stored, genuine bool, err error) {
	record, err, _ := r.decisions.next()
	if err != nil {
		return Stored{}, false, err
	}
	r.seen = record.Seq
	stored, plausible := record.AsDecision()
	// Each decision takes a message, so n cannot have advanced further than the sequence has.
	if n := stored.Decision.N; !plausible || n <= r.at.N || n-r.at.N > record.Seq-r.at.Sequence(r.at.N) {
		return Stored{}, false, nil
	}
	genuine, err = r.extendsChain(record, stored)
	switch {
	case err != nil:
		return Stored{}, false, err
	case !genuine:
		return Stored{}, false, r.noteOffChain(stored.Decision.N)
	case stored.Rules > allocator.Rules:
		return Stored{}, false, fmt.Errorf("decision %d is of rules version %d, and this release has version %d: %w",
			stored.Decision.N, stored.Rules, allocator.Rules, ErrLaterRelease)
	case stored.Decision.Fact == nil:
		return Stored{}, false, fmt.Errorf("decision %d is of an %w: %w", stored.Decision.N, events.ErrUnknownKind, ErrLaterRelease)
	}
	r.accept(stored, len(record.Data), visit)
	return stored, true, nil
}

func (r *StepReader) extendsChain(record Record, candidate Stored) (bool, error) {
	d := candidate.Decision
	if d.N != r.at.N+1 || d.Cause <= r.at.Input || len(r.open.Decisions) > 0 && d.Cause != r.at.Input+1 {
		return false, nil
	}
	if d.Cause > r.inputEnd {
		end, err := r.source.End(r.ctx, InputLog)
		r.inputEnd = end.Seq
		if err != nil || d.Cause > end.Seq {
			return false, err
		}
	}
	inputs, err := r.hashThrough(d.Cause)
	return candidate.Chain == chain.Decision(r.at.Chain, inputs, candidate.Rules, record.Subject, record.Data), err
}

// noteOffChain fails at the second off-chain decision in a row with consecutive n, since that means a
// damaged log and not a foreign message. Skipping all of such a log as foreign would decide its past again.
func (r *StepReader) noteOffChain(n uint64) error {
	if r.lastOffChain != 0 && n == r.lastOffChain+1 {
		return fmt.Errorf("%w: the decisions after %d do not follow from the inputs after %d; restore both streams from one backup",
			ErrDamaged, r.at.N, r.at.Input)
	}
	r.lastOffChain = n
	return nil
}

func (r *StepReader) accept(stored Stored, bytes int, visit func(Step)) {
	d := stored.Decision
	for r.at.Input+1 < d.Cause {
		visit(r.finishStep())
	}
	if stored.Seq != r.at.Sequence(r.at.N)+1 {
		r.at.Shifts = append(r.at.Shifts, snapshot.Shift{N: d.N, By: stored.Seq - d.N})
	}
	r.at.N, r.at.Chain, r.lastOffChain = d.N, stored.Chain, 0
	r.open.Decisions, r.open.Bytes = append(r.open.Decisions, d), r.open.Bytes+bytes
	r.open.Rules = cmp.Or(r.open.Rules, stored.Rules)
	if d.Last {
		visit(r.finishStep())
	}
}

// hashThrough returns the running hash at an input that is after the last whole step.
func (r *StepReader) hashThrough(seq uint64) (chain.Hash, error) {
	for r.at.Input+uint64(len(r.ahead)) < seq {
		record, err, _ := r.inputs.next()
		if err != nil {
			return chain.Hash{}, err
		}
		previous := chain.Hash(r.at.InputHash)
		if len(r.ahead) > 0 {
			previous = r.ahead[len(r.ahead)-1].hash
		}
		r.ahead = append(r.ahead, hashedInput{record.Header(), chain.Input(previous, record.Message)})
	}
	return r.ahead[seq-r.at.Input-1].hash, nil
}

func (r *StepReader) finishStep() Step {
	input := r.ahead[0]
	r.at.Input, r.at.InputHash = input.header.Seq, input.hash
	step := r.open
	step.Input, step.After = input.header, r.at
	r.ahead, r.open = r.ahead[1:], Step{}
	return step
}
