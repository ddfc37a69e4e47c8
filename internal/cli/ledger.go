package cli

import (
	"iter"

	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
)

// ledgerBatch is how many decisions of a log file are recorded at once.
const ledgerBatch = 10_000

// takeSteps runs through a log file, and gives the projector the ledger of it if the view needs one.
func (v *view) takeSteps(steps iter.Seq2[[]events.Decision, error], p *projector.Projector) error {
	record := func([]events.Decision) error { return nil }
	if v.newLedger != nil {
		l, err := v.newLedger() // it is in memory, and ends with the process
		if err != nil {
			return err
		}
		p.SetLedger(l)
		record = l.Record
	}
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
