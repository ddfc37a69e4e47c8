package processor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/internal/journal"
)

// answerTimeout is short because a NATS leader that dies never answers. If the leader was only slow, reading the log shows that.
const answerTimeout = 3 * time.Second

// errConflict means that another writer's decision seems to be in the place of ours. Recovery finds out whether it is genuine.
var errConflict = errors.New("the decision log holds a decision that this processor did not make")

// commit returns once every pending decision is in the log, whoever stored it.
func (d *decider) commit(ctx context.Context) error {
	// Wait for space for whole steps, since neither queries nor trims can get past a partly stored one.
	if d.options.AwaitSpace != nil && len(d.pending) > 0 {
		release, err := d.options.AwaitSpace(ctx, d.pendingBytes)
		if err != nil {
			return err
		}
		defer release()
	}
	for len(d.pending) > 0 {
		err := d.appendSome(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, errConflict) || journal.Permanent(err) {
			return err
		}
		d.logOutage(ctx, &d.unwritable, "storing decisions", err)
		if err != nil {
			_ = ctxutil.Sleep(ctx, retryPause)
		}
	}
	d.pending, d.pendingBytes = nil, 0
	return nil
}

// appendSome makes one attempt. An append that timed out may still be stored later. It has the same
// fence as the next attempt, so the broker stores at most one of the two.
func (d *decider) appendSome(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	stored, err := d.options.Log.Append(brief, d.fence, d.pending)
	if err == nil {
		d.fence, d.pending = d.fence+uint64(stored), d.pending[stored:]
		return nil
	}
	before := d.fence
	// If the log has grown, that explains the failure, so retry without a pause.
	if readErr := d.readTail(ctx); readErr != nil || d.fence > before {
		return readErr
	}
	return err
}

// readTail learns what lies past the fence: our own decisions, the same ones
// from another processor, or foreign messages.
func (d *decider) readTail(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	end, err := d.options.Log.End(brief, journal.DecisionLog)
	if err != nil {
		return err
	}
	if end.Seq < d.fence {
		return fmt.Errorf("%w: the decision log ends at message %d, and had reached %d", journal.ErrDamaged, end.Seq, d.fence)
	}
	for record, err := range d.options.Log.Read(ctx, journal.DecisionLog, d.fence, end.Seq) {
		if err != nil {
			return err
		}
		switch ours := d.pending[0]; {
		case sameDecision(record, ours):
			d.pending = d.pending[1:]
		case conflicts(record, ours):
			return errConflict
		}
		d.fence = record.Seq
		if len(d.pending) == 0 {
			break
		}
	}
	return nil
}

func sameDecision(a, b journal.Record) bool {
	return a.Chain == b.Chain && a.Rules == b.Rules && a.Subject == b.Subject && bytes.Equal(a.Data, b.Data)
}

// conflicts reports whether a record looks like a decision with the same n as ours, or a later one.
func conflicts(record, ours journal.Record) bool {
	candidate, plausible := record.AsDecision()
	own, _ := ours.AsDecision()
	return plausible && candidate.Decision.N >= own.Decision.N
}
