package processor

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/projector/latest"
)

const retryPause = 500 * time.Millisecond

// Log is all that a processor needs of the logs. [journal.Journal] describes its methods.
type Log interface {
	journal.Source
	Append(ctx context.Context, fence uint64, records []journal.Record) (int, error)
	Send(ctx context.Context, sender string, body events.Body) (uint64, error)
}

// Options configure a processor. All but AwaitSpace are required.
type Options struct {
	Cluster events.Cluster
	Log     Log
	// Restore returns a state to recover from, and its position in the logs. The processor takes ownership of the state.
	Restore func(context.Context) (*allocator.Allocator, journal.Position, error)
	// OnStep is told how long the allocator took over each input.
	OnStep func(time.Duration)
	// AwaitSpace waits until the disk has space for some bytes of decisions. The processor calls release once they are stored.
	AwaitSpace func(ctx context.Context, bytes uint64) (release func(), err error)
	Logger     *slog.Logger
}

// Progress is what a processor has done and seen stored.
type Progress struct {
	// Running is false while the processor recovers. The other fields are then stale.
	Running bool
	journal.Goal
	// N is the number of the last decision.
	N uint64
	// Objects counts the live nodes, requests and allocations.
	Objects int
	// Unmarked counts the inputs and decisions since the last mark, or since the processor recovered.
	Unmarked uint64
	// Outdated is true if the last decision was made by older rules.
	Outdated bool

	clock       allocator.Clock
	due         allocator.Due
	firstInput  events.Time
	lastTick    events.Time
	nodeTimeout time.Duration
}

// NeedsOpening is true while a new log lacks its opened decision, which stops servers with older rules.
func (p Progress) NeedsOpening() bool { return p.due.Open && !p.Outdated }

// Processor decides a cluster's inputs. It is safe for concurrent use.
type Processor struct {
	options                 Options
	progress                latest.Value[Progress]
	unreachable, unwritable atomic.Bool
	full, outageReported    atomic.Bool
}

func New(options Options) *Processor { return &Processor{options: options} }

// Run processes inputs, and retries through outages. It returns nil when the context ends, or else a permanent error.
func (p *Processor) Run(ctx context.Context) error {
	if err := ctxutil.RunTogether(ctx, p.keepDeciding, p.sendTicks); !errors.Is(err, context.Cause(ctx)) {
		return err
	}
	return nil
}

func (p *Processor) keepDeciding(ctx context.Context) error {
	for {
		err := p.recoverAndDecide(ctx)
		p.progress.Update(func(progress *Progress) { progress.Running = false })
		if ctx.Err() != nil || journal.Permanent(err) {
			return err
		}
		p.options.Logger.Warn("recovering from the logs", "cause", err)
		if !errors.Is(err, errConflict) {
			_ = ctxutil.Sleep(ctx, retryPause)
		}
	}
}

func (p *Processor) Progress() Progress { return p.progress.Load() }

// Await waits until the processor is running and its progress meets a condition.
func (p *Processor) Await(ctx context.Context, met func(Progress) bool) (Progress, error) {
	return p.progress.Await(ctx, func(progress Progress) bool { return progress.Running && met(progress) })
}

// AwaitInput waits until an input has been decided, and its decisions stored.
func (p *Processor) AwaitInput(ctx context.Context, seq uint64) (Progress, error) {
	return p.Await(ctx, func(progress Progress) bool { return progress.Decided >= seq })
}

// Check returns an error while the processor cannot decide inputs.
func (p *Processor) Check() error {
	switch {
	case p.full.Load():
		return errors.New("the input log is full, and refuses inputs until it is trimmed or its limit is raised")
	case p.unreachable.Load():
		return errors.New("the input log cannot be reached")
	case !p.Progress().Running:
		return errors.New("recovering from the logs")
	case p.unwritable.Load():
		return errors.New("decisions cannot be stored")
	}
	return nil
}

// logOutage logs the start and the end of an outage, and not every attempt in between.
func (p *Processor) logOutage(ctx context.Context, failing *atomic.Bool, doing string, err error) {
	switch {
	case ctx.Err() != nil || failing.Swap(err != nil) == (err != nil):
	case err != nil:
		p.options.Logger.Warn(doing+" fails, and will be tried again", "cause", err)
	default:
		p.options.Logger.Info(doing + " works again")
	}
}
