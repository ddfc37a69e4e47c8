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

// answerTimeout is short, since a NATS leader that dies takes the calls under
// way with it, and one that was merely slow is found out by reading the log.
const answerTimeout = 3 * time.Second

// errContested means that the log holds what may be another writer's decision
// in place of ours. A recorded decision stands, and recovery tells if it is one.
var errContested = errors.New("the decision log holds a decision that this processor did not make")

// commit returns once every pending decision is in the log, whoever stored it.
func (t *term) commit(ctx context.Context) error {
	// Room is found for whole steps, since queries and trims cannot pass one that is stored in part.
	if t.options.AwaitRoom != nil && len(t.pending) > 0 {
		release, err := t.options.AwaitRoom(ctx, t.pendingBytes)
		if err != nil {
			return err
		}
		defer release()
	}
	for len(t.pending) > 0 {
		err := t.appendSome(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, errContested) || journal.Permanent(err) {
			return err
		}
		t.noteTrouble(ctx, &t.unwritable, "storing decisions", err)
		if err != nil {
			_ = ctxutil.Sleep(ctx, retryPause)
		}
	}
	t.pending, t.pendingBytes = nil, 0
	return nil
}

// appendSome makes one attempt. An append that timed out may yet be stored, but
// it has the same fence as the next attempt, so only one of them can be.
func (t *term) appendSome(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	stored, err := t.options.Log.Append(brief, t.fence, t.pending)
	if err == nil {
		t.fence, t.pending = t.fence+uint64(stored), t.pending[stored:]
		return nil
	}
	before := t.fence
	// If the log has moved, that explains the failure, and the next attempt need not wait.
	if readErr := t.readTail(ctx); readErr != nil || t.fence > before {
		return readErr
	}
	return err
}

// readTail learns what lies past the fence: our own decisions, the same ones
// from another processor, or foreign messages.
func (t *term) readTail(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	end, err := t.options.Log.End(brief, journal.DecisionLog)
	if err != nil {
		return err
	}
	if end.Seq < t.fence {
		return fmt.Errorf("%w: the decision log ends at message %d, and had reached %d", journal.ErrDamaged, end.Seq, t.fence)
	}
	for record, err := range t.options.Log.Read(ctx, journal.DecisionLog, t.fence, end.Seq) {
		if err != nil {
			return err
		}
		switch ours := t.pending[0]; {
		case sameDecision(record, ours):
			t.pending = t.pending[1:]
		case rivals(record, ours):
			return errContested
		}
		if t.fence = record.Seq; len(t.pending) == 0 {
			break
		}
	}
	return nil
}

func sameDecision(a, b journal.Record) bool {
	return a.Chain == b.Chain && a.Rules == b.Rules && a.Subject == b.Subject && bytes.Equal(a.Data, b.Data)
}

// rivals reports whether a record claims the place of our decision, or one after it.
func rivals(record, ours journal.Record) bool {
	claim, plausible := record.Claim()
	own, _ := ours.Claim()
	return plausible && claim.Decision.N >= own.Decision.N
}
