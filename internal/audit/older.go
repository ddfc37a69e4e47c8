package audit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/logfile"
)

// OlderSteps reads an archive's steps that were decided under older rules. This release cannot decide
// them again, so a view of the archive applies them as recorded. It checks only that none is missing.
type OlderSteps struct {
	pull  func() (entry, error, bool)
	Close func()
	// next is the first decision that has not been followed, or nil.
	next        *entry
	begun, over bool
}

// NewOlderSteps reads the files no further than the first step of this release's rules.
func NewOlderSteps(decisions logfile.Files) *OlderSteps {
	o := &OlderSteps{}
	o.pull, o.Close = iter.Pull2(logfile.Lines(decisions, parseLine))
	return o
}

// Follow applies the recorded step of the next input. If this release should decide that input itself, followed is false.
func (o *OlderSteps) Follow(a *allocator.Allocator, in events.Input) (step []events.Decision, followed bool, err error) {
	if !o.begun {
		if err := o.begin(a); err != nil {
			return nil, false, err
		}
	}
	o.over = o.over || o.nextIsOurs() && o.next.cause == in.Seq
	if o.over {
		return nil, false, nil
	}
	step, rules, err := o.take(in, a.Position().N)
	if err == nil {
		err = follow(a, in, step, rules)
	}
	if err != nil {
		err = fmt.Errorf("the archive's decisions for input %d: %w; 'allot audit' on the folder says more", in.Seq, err)
	}
	return step, true, err
}

// begin reads the first decision. There is nothing to follow if the archive has only inputs, or opens under this release's rules.
func (o *OlderSteps) begin(a *allocator.Allocator) error {
	err := o.advance()
	o.begun, o.over = true, errors.Is(err, fs.ErrNotExist) || o.nextIsOurs() && !a.Outdated()
	if o.over {
		return nil
	}
	return err
}

func (o *OlderSteps) nextIsOurs() bool { return o.next != nil && o.next.rules == allocator.Rules }

func (o *OlderSteps) advance() error {
	e, err, more := o.pull()
	o.next = nil
	if more && err == nil {
		o.next = &e
	}
	return err
}

// take returns an input's decisions, which must follow decision n, and the rules version of the first.
func (o *OlderSteps) take(in events.Input, n uint64) (step []events.Decision, rules int, err error) {
	for o.next != nil && o.next.cause <= in.Seq {
		d, _, _, err := o.next.stored(events.DefaultCluster)
		n++
		if err == nil && d.N != n {
			err = fmt.Errorf("decision %d stands where decision %d is due", d.N, n)
		}
		step, rules = append(step, d), cmp.Or(rules, o.next.rules)
		if err := cmp.Or(err, o.advance()); err != nil {
			return nil, 0, err
		}
	}
	if !isWhole(in, step) {
		return nil, 0, fmt.Errorf("decision %d is missing", n+1)
	}
	return step, rules, nil
}
