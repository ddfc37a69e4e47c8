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

// Older gives a view of an archive the steps that other rules decided, which this release cannot decide again.
// It checks only that they are all there.
type Older struct {
	pull  func() (entry, error, bool)
	Close func()
	// next is the first decision that has not been followed, or nil.
	next        *entry
	begun, over bool
}

// NewOlder reads the files only as far as the first step of this release's rules.
func NewOlder(decisions logfile.Files) *Older {
	o := &Older{}
	o.pull, o.Close = iter.Pull2(logfile.Lines(decisions, parseLine))
	return o
}

// Follow applies the recorded step of the next input, unless that is for this release to decide.
func (o *Older) Follow(a *allocator.Allocator, in events.Input) (step []events.Decision, followed bool, err error) {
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

// begin finds nothing to follow in an archive that has only inputs, or that opens under this release's rules.
func (o *Older) begin(a *allocator.Allocator) error {
	err := o.advance()
	o.begun, o.over = true, errors.Is(err, fs.ErrNotExist) || o.nextIsOurs() && !a.Outdated()
	if o.over {
		return nil
	}
	return err
}

func (o *Older) nextIsOurs() bool { return o.next != nil && o.next.rules == allocator.Rules }

func (o *Older) advance() error {
	e, err, more := o.pull()
	if o.next = nil; more && err == nil {
		o.next = &e
	}
	return err
}

// take returns an input's decisions, which follow decision n, and the rules that made the first.
func (o *Older) take(in events.Input, n uint64) (step []events.Decision, rules int, err error) {
	for o.next != nil && o.next.cause <= in.Seq {
		d, _, _, err := o.next.stored(events.DefaultCluster)
		if n++; err == nil && d.N != n {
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
