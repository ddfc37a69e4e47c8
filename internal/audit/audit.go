// Package audit checks that a log of decisions is the correct result of its log of inputs. It verifies
// the chain, decides each input again, and runs the independent checker. It reads each log once, and
// keeps only live objects in memory. A log that opens with a checkpoint is audited from there.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit/checker"
	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/internal/journal/logfile"
)

// Logs are the two logs of a cluster, from [Files] or [Streams].
type Logs struct {
	inputs    iter.Seq2[logfile.Entry, error]
	decisions iter.Seq2[entry, error]
	// live is true for streams. Unlike files, they may hold foreign messages, and inputs that have not been decided yet.
	live bool
	// through is the input that a folder's file names say the log ends at, or 0.
	through uint64
}

// input is a decoded message with its input hash, or a checkpoint.
type input struct {
	logfile.Entry
	decoded events.Input
	hash    chain.Hash
}

func (in *input) cluster() events.Cluster {
	name, _, _ := strings.Cut(in.Subject, ".")
	return events.Cluster(name)
}

type auditor struct {
	Report
	expect    *Head
	through   uint64
	log       *stepReader
	allocator *allocator.Allocator
	checker   *checker.Checker
	// in is the current input. covered is the last input that a verified chain value covers.
	in      input
	covered uint64
	// rules is the version that made the last decision, or 0 before the first.
	rules int
}

// Run audits the logs. If expect is set, they must include that head. If the logs are readable but wrong, the error is a [*Difference].
func Run(ctx context.Context, logs Logs, expect *Head) (Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a := &auditor{expect: expect, through: logs.through, allocator: allocator.New(), checker: checker.New()}
	a.log = &stepReader{live: logs.live, source: readAhead(ctx, logs.decisions, func(e *entry) int { return len(e.data) })}
	inputs := readAhead(ctx, hashed(logs.inputs), func(in *input) int { return len(in.Data) })
	for in := inputs.next(); in != nil; in = inputs.next() {
		if err := a.audit(in); err != nil {
			return Report{}, err
		}
	}
	if gap, found := errors.AsType[*logfile.Gap](inputs.err); found {
		return Report{}, &Difference{Problem: fmt.Sprintf("%s: input %d comes next", gap.Missing(), gap.Last+1), Place: gap.Before.String()}
	}
	if inputs.err != nil {
		return Report{}, inputs.err
	}
	if err := a.finish(); err != nil {
		return Report{}, err
	}
	return a.Report, nil
}

func hashed(entries iter.Seq2[logfile.Entry, error]) iter.Seq2[input, error] {
	return func(yield func(input, error) bool) {
		var hash chain.Hash
		for e, err := range entries {
			in := input{Entry: e}
			if e.Checkpoint != nil {
				in.hash = e.Checkpoint.Position.InputHash
			} else {
				in.decoded, in.hash = e.Decode(), chain.Input(hash, e.Message)
			}
			hash = in.hash
			if !yield(in, err) {
				return
			}
		}
	}
}

// audit checks one input and its recorded decisions, or one checkpoint.
func (a *auditor) audit(in *input) error {
	switch {
	case in.Checkpoint != nil && a.in.Seq == 0:
		return a.open(in)
	case in.Checkpoint != nil:
		return a.confirm(in)
	case a.Undecided > 0:
		a.Undecided++
		return nil
	}
	previous := a.in.Seq
	a.in = *in
	if in.Seq != previous+1 {
		return a.differ(nil, nil, "input %d is missing: input %d comes in its place", previous+1, in.Seq)
	}
	recorded, err := a.log.step(in, a.Head)
	if err != nil {
		return err
	}
	if a.hasOurRules(recorded) {
		return a.decideAgain(recorded)
	}
	return a.follow(recorded)
}

// hasOurRules reports whether this release's rules decided the input. An input with no decisions does
// not record its rules, so then the decisions before and after it must both be of our rules.
func (a *auditor) hasOurRules(recorded []*entry) bool {
	if len(recorded) > 0 {
		return !slices.ContainsFunc(recorded, func(e *entry) bool { return e.rules != allocator.Rules })
	}
	next := a.log.peek()
	return cmp.Or(a.rules, allocator.Rules) == allocator.Rules && (next == nil || next.rules == allocator.Rules)
}

func (a *auditor) decideAgain(recorded []*entry) error {
	due := a.allocator.Step(a.in.decoded)
	for i := range due {
		if i == len(recorded) {
			return a.missing(&due[i])
		}
		if err := a.compare(recorded[i], &due[i]); err != nil {
			return err
		}
	}
	if len(recorded) > len(due) {
		return a.unexpected(recorded[len(due)])
	}
	a.Decided++
	return nil
}

func (a *auditor) compare(e *entry, due *events.Decision) error {
	subject, body := a.in.cluster().DecisionSubject(due.Fact.Topic()), due.Encode()
	switch {
	case e.n != due.N:
		return a.differ(e, due, "decision %d stands where decision %d is due: one is missing, added or out of order", e.n, due.N)
	case !e.matches(due, subject, body):
		return a.differ(e, due, "decision %d is not what input %d calls for: one of the two was changed", due.N, a.in.Seq)
	case e.chain != chain.Decision(a.Head.Chain, a.in.hash, e.rules, subject, body):
		return a.differ(e, due, "decision %d does not extend the chain: %s was changed, or the decision's chain value", due.N, a.uncovered())
	}
	return a.accept(e, due)
}

// follow verifies and applies a step that was decided under other rules.
func (a *auditor) follow(recorded []*entry) error {
	decisions, rules := make([]events.Decision, len(recorded)), 0
	for i, e := range recorded {
		var err error
		rules = cmp.Or(rules, e.rules)
		decisions[i], err = a.verify(e)
		if err != nil {
			return err
		}
	}
	if !isWhole(a.in.decoded, decisions) {
		return a.missing(nil)
	}
	a.noteFollowed(rules)
	if err := follow(a.allocator, a.in.decoded, decisions, rules); err != nil {
		return a.differ(nil, nil, "the decisions of input %d: %v", a.in.Seq, err)
	}
	return nil
}

// isWhole reports whether a step is complete. Under any rules, its final decision is marked as last, and only a tick or a node's input may have none.
func isWhole(in events.Input, step []events.Decision) bool {
	if len(step) == 0 {
		return in.Kind == events.InputTick || in.Kind.FromNode()
	}
	return step[len(step)-1].Last
}

// verify checks a decision of other rules against the chain.
func (a *auditor) verify(e *entry) (events.Decision, error) {
	d, subject, body, err := e.stored(a.in.cluster())
	switch {
	case err != nil:
		return d, a.differ(e, nil, "decision %d, of rules version %d, cannot be read by this release: %v", e.n, e.rules, err)
	case e.chain != chain.Decision(a.Head.Chain, a.in.hash, e.rules, subject, body) || !e.matches(&d, subject, body):
		return d, a.differ(e, nil, "decision %d does not extend the chain after decision %d: it or %s was changed, or a decision is missing or out of order",
			e.n, a.Head.N, a.uncovered())
	case d.Cause != a.in.Seq || subject != a.in.cluster().DecisionSubject(d.Fact.Topic()):
		return d, a.differ(e, nil, "decision %d has the wrong cause or subject", e.n)
	}
	return d, a.accept(e, &d)
}

// follow applies recorded decisions. The allocator trusts them and may panic if they were tampered with, so that is turned into an error.
func follow(a *allocator.Allocator, in events.Input, decisions []events.Decision, rules int) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("they cannot be applied to the cluster as it stood: %v", cause)
		}
	}()
	a.Follow(in, decisions, rules)
	return nil
}

// accept checks the invariants of a decision that extends the chain, and makes it the head.
func (a *auditor) accept(e *entry, d *events.Decision) error {
	if err := a.check(e, d); err != nil {
		return err
	}
	a.Head, a.covered = Head{d.N, e.chain}, a.in.Seq
	return a.checkExpected()
}

func (a *auditor) checkExpected() error {
	if a.expect != nil && a.expect.N == a.Head.N && *a.expect != a.Head {
		return &Difference{Problem: fmt.Sprintf("the log was rewritten at or before decision %d: it has %s, and %s was expected", a.Head.N, a.Head, a.expect)}
	}
	return nil
}

func (a *auditor) check(e *entry, d *events.Decision) error {
	if err := a.checkRules(e, d); err != nil {
		return err
	}
	if err := a.checker.Check(*d); err != nil {
		return a.differ(e, nil, "an invariant is broken by %v", err)
	}
	return nil
}

// uncovered names, for a message, the inputs that the next decision's chain value is the first to cover.
func (a *auditor) uncovered() string {
	if a.covered+1 >= a.in.Seq {
		return fmt.Sprint("input ", a.in.Seq)
	}
	return fmt.Sprintf("one of inputs %d to %d", a.covered+1, a.in.Seq)
}

func (a *auditor) unexpected(e *entry) *Difference {
	return a.differ(e, nil, "no input calls for decision %d as it stands: it was added, changed or moved, or input %d was changed", e.n, e.cause)
}
