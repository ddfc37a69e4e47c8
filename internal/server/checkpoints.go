package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/projector/latest"
	"github.com/allot/allot/projector/past"
	"github.com/allot/allot/snapshot"
)

const dropTrimmedPeriod = 5 * time.Second

const deleteAcksPeriod = 2 * time.Second

// checkpoints saves and restores copies of the state. Every server saves to its local store, and the active one to the object store too.
type checkpoints struct {
	store  *snapshot.Store
	log    *journal.Journal
	active func() bool
	space  *diskSpace
	logger *slog.Logger
	saving taskHealth

	// offered is the next copy to save. A newer offer replaces one that is still waiting.
	offered latest.Value[stateAt]
	// nextDue is the count of inputs and decisions at which a checkpoint is taken even without a mark.
	nextDue uint64
	// saved is the count of inputs and decisions at this server's newest checkpoint.
	saved atomic.Uint64
	// laterVersion is set if a checkpoint was skipped because a later release wrote it.
	laterVersion atomic.Pointer[error]
	// writing keeps two copies at one input from being mixed up in the local store.
	writing sync.Mutex
}

type stateAt struct {
	state *allocator.Allocator
	at    journal.Position
}

func stateOf(view *projector.Projector) stateAt {
	state, at := view.Clone()
	return stateAt{state, at}
}

func (s stateAt) messages() uint64 { return s.at.Input + s.at.N }

// restore returns the newest valid checkpoint, or else the empty state, and schedules the next checkpoint from there.
func (c *checkpoints) restore(ctx context.Context) (stateAt, error) {
	s, err := c.newestValid(ctx)
	if err != nil {
		return stateAt{}, err
	}
	c.countFrom(s)
	c.saved.Store(s.messages())
	return s, nil
}

// restoreAfter is restore for logs that were trimmed past an input. It fails unless there is a checkpoint after that input.
func (c *checkpoints) restoreAfter(ctx context.Context, input uint64, trimmed error) (stateAt, error) {
	newest, err := c.restore(ctx)
	switch later := c.laterVersion.Load(); {
	case err != nil || newest.at.Input > input:
		return newest, err
	case later != nil:
		return stateAt{}, fmt.Errorf("%w: it has been trimmed, and %w", journal.ErrLaterRelease, *later)
	}
	return stateAt{}, fmt.Errorf("%w, and no sound checkpoint covers it; restore both streams and the checkpoints' object store from one backup", trimmed)
}

// newestValid looks in both stores, and fetches a checkpoint only if it is newer than the local one.
func (c *checkpoints) newestValid(ctx context.Context) (stateAt, error) {
	newestLocal := c.store.Newest()
	if shared, err := c.restoreShared(ctx, newestLocal+1, journal.Forever); err != nil || shared.state != nil {
		return shared, err
	}
	state, at, err := c.store.Restore(journal.Forever, func(h snapshot.Header) (bool, error) { return c.log.Belongs(ctx, h) })
	if err != nil {
		return stateAt{}, err
	}
	// If local checkpoints were skipped as invalid, the object store may have good copies.
	if shared, err := c.restoreShared(ctx, at.Input+1, newestLocal); err != nil || shared.state != nil {
		return shared, err
	}
	return stateAt{state, at}, nil
}

// restoreShared returns the newest valid checkpoint in a range of inputs. If there is none, the result's state is nil.
func (c *checkpoints) restoreShared(ctx context.Context, from, through uint64) (stateAt, error) {
	usable, err := c.log.Usable(ctx)
	if err != nil {
		return stateAt{}, err
	}
	for _, shared := range slices.Backward(usable) {
		if shared.Input < from || shared.Input > through {
			continue
		}
		found, err := c.log.Fetch(ctx, shared)
		if err != nil && !errors.Is(err, journal.ErrBadCheckpoint) {
			return stateAt{}, err
		}
		if errors.Is(err, snapshot.ErrLaterVersion) {
			c.laterVersion.Store(&err)
		}
		if err == nil {
			var state *allocator.Allocator
			state, err = allocator.Restore(found.Image)
			if err == nil {
				return stateAt{state, found.Position}, nil
			}
		}
		c.logger.Warn("passing over a checkpoint in the object store", "input", shared.Input, "cause", err)
	}
	return stateAt{}, nil
}

// fetchNearest makes sure that the local store has the newest shared checkpoint that takes accepts, or else the oldest of all.
func (c *checkpoints) fetchNearest(ctx context.Context, takes func(input uint64, at events.Time) bool) error {
	usable, err := c.log.Usable(ctx)
	if err != nil || len(usable) == 0 {
		return err
	}
	candidates := slices.DeleteFunc(slices.Clone(usable), func(s journal.SharedCheckpoint) bool { return !takes(s.Input, s.Time) })
	slices.Reverse(candidates)
	for _, shared := range append(candidates, usable[0]) {
		if has, err := c.hasLocally(ctx, shared.Input); has || err != nil {
			return err
		}
		switch found, err := c.log.Fetch(ctx, shared); {
		case err == nil:
			return c.saveLocally(found)
		case !errors.Is(err, journal.ErrBadCheckpoint):
			return err
		}
	}
	return nil
}

func (c *checkpoints) hasLocally(ctx context.Context, input uint64) (bool, error) {
	for local := range c.store.From(input) {
		if local.Position.Input == input {
			return c.log.Belongs(ctx, local.Header)
		}
		break
	}
	return false, nil
}

// offer hands over a copy of the state, and does not wait.
func (c *checkpoints) offer(s stateAt) {
	c.countFrom(s)
	c.offered.Store(s)
}

func (c *checkpoints) countFrom(s stateAt) {
	c.nextDue = s.messages() + past.CheckpointGap(s.state.Objects())
}

// wanted reports whether to take a checkpoint after a step. Marks alone are not enough: they wait
// behind a backlog, and a query about the past would then have to replay all of it.
func (c *checkpoints) wanted(step journal.Step) bool {
	return step.Marked() || step.After.N > 0 && step.After.Input+step.After.N >= c.nextDue
}

// run saves what is offered until the context is done. A failure costs only time at the next start.
func (c *checkpoints) run(ctx context.Context) error {
	for {
		if _, err := c.offered.Await(ctx, func(s stateAt) bool { return s.state != nil }); err != nil {
			return err
		}
		var next stateAt
		c.offered.Update(func(s *stateAt) { next, *s = *s, stateAt{} })
		if err := c.save(ctx, next, c.active()); ctx.Err() == nil {
			c.saving.record(err)
		}
	}
}

// save stores a checkpoint locally and, if shared is set, in the object store. It tries both even if one fails.
func (c *checkpoints) save(ctx context.Context, s stateAt, shared bool) error {
	taken, err := c.take(ctx, s)
	if err != nil {
		return err
	}
	if shared {
		err = c.shareIfSpace(ctx, taken, c.space.acquireForCheckpoint)
	}
	err = errors.Join(err, c.saveLocally(taken))
	if err == nil {
		c.saved.Store(s.messages())
		c.logger.Info("saved a checkpoint", "input", s.at.Input, "n", s.at.N)
	}
	return err
}

// share uploads a checkpoint that a trim needs. It keeps no local copy, since disk space may be short.
func (c *checkpoints) share(ctx context.Context, s stateAt) error {
	taken, err := c.take(ctx, s)
	if err != nil {
		return err
	}
	return c.shareIfSpace(ctx, taken, c.space.acquireForTrim)
}

func (c *checkpoints) shareIfSpace(ctx context.Context, taken *snapshot.Checkpoint, claim func(bytes uint64) (release func(), err error)) error {
	if c.space.hasLogs {
		release, err := claim(c.space.sizeOf(taken))
		if err != nil {
			return err
		}
		defer release()
	}
	return c.log.Share(ctx, taken)
}

func (c *checkpoints) take(ctx context.Context, s stateAt) (*snapshot.Checkpoint, error) {
	origin, err := c.log.Origin(ctx, s.at)
	if err != nil {
		return nil, err
	}
	return &snapshot.Checkpoint{Header: snapshot.Header{Position: s.at, Origin: origin}, Image: s.state.Image()}, nil
}

func (c *checkpoints) saveLocally(checkpoint *snapshot.Checkpoint) error {
	// Pebble writes it to its log, and again to a table.
	release, err := c.space.acquireForCheckpoint(2 * c.space.sizeOf(checkpoint))
	if err != nil {
		return err
	}
	defer release()
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.store.Save(checkpoint.Header, checkpoint.Image)
}

// dropTrimmed deletes the local checkpoints that the logs have been trimmed past, until the context is done.
func (c *checkpoints) dropTrimmed(ctx context.Context) error {
	return ctxutil.Every(ctx, dropTrimmedPeriod, func() error {
		if first, err := c.log.First(ctx, journal.InputLog); err == nil {
			if err := c.store.Drop(first); err != nil {
				c.saving.record(err)
			}
		}
		return nil
	})
}

// deleteStoredAcks keeps deleting the acks that land in the object store, until the context is done.
func (c *checkpoints) deleteStoredAcks(ctx context.Context) error {
	deleting := taskHealth{doing: "deleting stray acks from the object store", logger: c.logger}
	var searched uint64
	return ctxutil.Every(ctx, deleteAcksPeriod, func() error {
		var err error
		searched, err = c.log.DeleteStoredAcks(ctx, searched)
		if ctx.Err() == nil && !journal.Transient(err) {
			deleting.record(err)
		}
		return nil
	})
}
