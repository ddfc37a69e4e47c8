package cli

import (
	"iter"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
)

// ledgerBatch is how many decisions of a log file are recorded at once.
const ledgerBatch = 10_000

// project runs through a log file, and returns a projector of its final state, with a ledger if the view needs one.
func (v *view) project(run *logRun) (*projector.Projector, error) {
	if v.newLedger == nil {
		for _, err := range run.steps {
			if err != nil {
				return nil, err
			}
		}
		return projector.Offline(run.state), nil
	}
	l, err := v.newLedger() // it is in memory, so it need not be closed
	if err != nil {
		return nil, err
	}
	run.opened = l.Begin
	if err := recordSteps(run.steps, l.Record); err != nil {
		return nil, err
	}
	p := projector.Offline(run.state)
	p.SetLedger(l)
	return p, nil
}

func recordSteps(steps iter.Seq2[[]events.Decision, error], record func([]events.Decision) error) error {
	var batch []events.Decision
	for decisions, err := range steps {
		if batch = append(batch, decisions...); err == nil && len(batch) >= ledgerBatch {
			err, batch = record(batch), batch[:0]
		}
		if err != nil {
			return err
		}
	}
	return record(batch)
}
