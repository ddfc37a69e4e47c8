package retention

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/archive"
)

const (
	// A pass that finds nothing to do costs four small calls to the broker.
	passPeriod = time.Second
	// After a failure the pause doubles up to this, since each attempt may archive a whole span.
	maxPause = 30 * time.Second
)

// Options configure a [Trimmer]. All but Archive are required.
type Options struct {
	Policy Policy
	// Archive is the folder that each span is written to before it is trimmed.
	Archive string
	Log     *journal.Journal
	// Current returns the projector's position, and Checkpoint shares a checkpoint of its state.
	Current    func() events.Moment
	Checkpoint func(context.Context) error
	// ClockAhead returns how far the log's clock is ahead of the broker's.
	ClockAhead func() events.Time
	// OnPass is told how each pass ended.
	OnPass func(error)
	Logger *slog.Logger
}

// Trimmer keeps the logs within a policy. Only the active server runs one.
type Trimmer struct {
	options Options
	// bad has the names of checkpoints that failed verification. They are deleted once the logs are trimmed past them.
	bad map[string]bool
}

func New(options Options) *Trimmer { return &Trimmer{options: options, bad: map[string]bool{}} }

// Run trims until the context is done. A failure loses nothing, and is tried again.
func (t *Trimmer) Run(ctx context.Context) error {
	for pause := passPeriod; ; {
		err := t.pass(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		t.options.OnPass(err)
		wait := time.After(pause)
		switch {
		case err != nil:
			pause = min(2*pause, maxPause)
		case t.options.Policy == Policy{}:
			wait = nil // with no policy, the only job was to lift an earlier policy's limit
		default:
			pause, wait = passPeriod, time.After(passPeriod)
		}
		select {
		case <-ctx.Done():
		case <-wait:
		}
	}
}

// pass applies the input limit, and trims as far as the policy asks and the checkpoints allow.
func (t *Trimmer) pass(ctx context.Context) error {
	err := t.options.Log.LimitInputs(ctx, t.options.Policy.inputLimit())
	if t.options.Policy == (Policy{}) {
		return err
	}
	return errors.Join(err, t.trim(ctx))
}

func (t *Trimmer) trim(ctx context.Context) error {
	policy := t.options.Policy
	// Take at most two checkpoints: one to trim to, and its fallback. More would chase a growing log.
	for mayTake := 2; ; {
		current := t.options.Current()
		s, err := t.takeInventory(ctx)
		switch {
		case err != nil:
			return err
		case policy.wantsTrim(s) && len(s.candidates) > 1:
			err = t.trimTo(ctx, s.Extents, s.candidates[0], s.candidates[1])
		case mayTake > 0 && (policy.wantsTrim(s) || policy.wantsCheckpoint(s, current)):
			mayTake--
			err = t.options.Checkpoint(ctx)
		default:
			return nil
		}
		if err != nil && !errors.Is(err, errSkipped) {
			return err
		}
	}
}

func (t *Trimmer) takeInventory(ctx context.Context) (s inventory, err error) {
	s.Extents, err = t.options.Log.Extents(ctx)
	if err != nil {
		return s, err
	}
	store, err := t.options.Log.CheckpointExtent(ctx)
	if err != nil {
		return s, err
	}
	usable, err := t.options.Log.Within(ctx, s.Extents)
	s.checkpointBytes, s.clockAhead = store.Bytes, t.options.ClockAhead()
	s.candidates = slices.DeleteFunc(usable, func(c journal.SharedCheckpoint) bool { return c.Input <= s.Inputs.First || t.bad[c.Name] })
	return s, err
}

// trimTo removes the oldest span. Recovery then depends on the checkpoint that ends it, so a later one must be valid too, as a fallback.
func (t *Trimmer) trimTo(ctx context.Context, logs journal.Extents, opening, fallback journal.SharedCheckpoint) error {
	to, err := t.verify(ctx, opening)
	if err != nil {
		return err
	}
	if _, err := t.verify(ctx, fallback); err != nil {
		return err
	}
	if t.options.Archive != "" {
		if err := t.archive(ctx, logs, to); err != nil {
			return fmt.Errorf("nothing is trimmed until it is in the archive: %w", err)
		}
	}
	if err := t.options.Log.Trim(ctx, to); err != nil {
		return err
	}
	t.options.Logger.Info("trimmed the logs", "input", to.Input, "n", to.N)
	return t.options.Log.DropCheckpoints(ctx, opening, fallback)
}

var errSkipped = errors.New("a checkpoint was passed over")

// verify reads a checkpoint back as a new machine would.
func (t *Trimmer) verify(ctx context.Context, s journal.SharedCheckpoint) (journal.Position, error) {
	c, err := t.options.Log.Fetch(ctx, s)
	if err != nil && !errors.Is(err, journal.ErrBadCheckpoint) {
		return journal.Position{}, err
	}
	if err == nil {
		_, err = allocator.Restore(c.Image)
		if err == nil {
			return c.Position, nil
		}
	}
	t.options.Logger.Warn("passing over a checkpoint", "input", s.Input, "cause", err)
	t.bad[s.Name] = true
	return journal.Position{}, errSkipped
}

func (t *Trimmer) archive(ctx context.Context, logs journal.Extents, to journal.Position) error {
	from, err := t.options.Log.Opening(ctx)
	if err != nil {
		return err
	}
	if from != nil && from.Position.Input > logs.Inputs.First {
		return fmt.Errorf("inputs %d to %d have no sound checkpoint before them, and cannot be archived; "+
			"to give them up, run once without --archive", logs.Inputs.First, from.Position.Input)
	}
	if err := archive.Write(ctx, t.options.Archive, t.options.Log, from, to); err != nil {
		return fmt.Errorf("cannot archive the logs through input %d in %s: %w", to.Input, t.options.Archive, err)
	}
	return nil
}
