package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/internal/server/broker"
)

const (
	guardPeriod = 50 * time.Millisecond
	// The guard checks less often while no input waits and the disk has ampleSpace to spare.
	idlePeriod, ampleSpace = 250 * time.Millisecond, 1 << 30
	// rescuePause is the least time from one rescue of the broker to the next.
	rescuePause = time.Second
)

// guard monitors the free space in the data folder. With an embedded broker, it also refuses inputs
// while space is short or they arrive too fast, and restarts the broker after a failed write.
type guard struct {
	disk    *disk
	space   *diskSpace
	cluster events.Cluster
	logger  *slog.Logger
	// broker is nil if it is an outside one, whose logs are not on this disk.
	broker *broker.Broker
	// reportOutage tells the processor that heartbeats may be getting refused.
	reportOutage func()

	free atomic.Uint64
	full atomic.Bool
	// missing is how many bytes must be freed before inputs are accepted again.
	missing   atomic.Uint64
	congested atomic.Bool
	floods    floodDetector
	queued    int
	inForce   overload
	rescued   time.Time
}

// overload is the set of conditions that determines what the broker refuses.
type overload struct {
	full, decidingBlocked, brokerFailed, congested bool
	flooded                                        string // a subject
}

func (g *guard) run(ctx context.Context) error {
	for ctxutil.Sleep(ctx, g.period()) == nil {
		g.refresh()
		if g.check() != nil {
			g.reportOutage()
			g.rescue()
		} else if g.broker != nil {
			g.disk.fillReserve(g.free.Load())
		}
	}
	return ctx.Err()
}

func (g *guard) period() time.Duration {
	if g.inForce == (overload{}) && g.queued == 0 && g.space.missing(ampleSpace, g.disk.resumeLevel()) == 0 {
		return idlePeriod
	}
	return guardPeriod
}

// refresh measures the disk and the broker's queue, and updates the broker's refusals.
func (g *guard) refresh() {
	if free, err := g.disk.free(); err == nil { // a folder that is gone shows as a failed write
		g.free.Store(free)
		g.missing.Store(max(g.space.missing(0, g.disk.resumeLevel()), g.space.shortfall.Load()))
		g.setFull(g.space.blocksDeciding() || g.missing.Load() > 0 && (g.full.Load() || g.space.missing(0, g.disk.floor) > 0))
	}
	if g.broker == nil {
		return
	}
	g.queued = g.broker.Queued(g.cluster.InputStream())
	g.congested.Store(g.queued >= congestionStart || g.congested.Load() && g.queued > congestionEnd)
	state := overload{g.full.Load(), g.space.blocksDeciding(), g.broker.Failure() != nil, g.congested.Load(), g.floods.subject()}
	if state == g.inForce {
		return
	}
	if state.congested != g.inForce.congested || state.flooded != g.inForce.flooded {
		g.logFlood(state)
	}
	if err := g.broker.Refuse(g.refusals(state)...); err != nil {
		g.logger.Warn("cannot change what the broker refuses", "cause", err)
		return
	}
	g.inForce = state
}

func (g *guard) setFull(full bool) {
	free := humanize.IBytes(g.free.Load())
	switch {
	case g.full.Swap(full) == full:
	case !full:
		g.logger.Info("the disk has room again", "folder", g.disk.dir, "free", free)
	case g.broker == nil:
		g.logger.Warn("the disk is nearly full; local checkpoints and history stop if it fills", "folder", g.disk.dir, "free", free)
	default:
		g.logger.Error("the disk is nearly full, and inputs are refused until it has room",
			"folder", g.disk.dir, "free", free, "advice", g.advice())
	}
}

func (g *guard) advice() string {
	return fmt.Sprintf("free %s more, or start with a smaller --retain", humanize.IBytes(max(g.missing.Load(), g.space.shortfall.Load())))
}

func (g *guard) logFlood(state overload) {
	switch {
	case state.congested:
		g.logger.Warn("inputs come faster than they can be stored, and are refused until the broker catches up", "flood", state.flooded)
	case state.flooded != "":
		g.logger.Warn("refusing one subject until its flood ends", "flood", state.flooded)
	default:
		g.logger.Info("the flood of inputs has ended")
	}
}

// check returns an error while inputs are refused.
func (g *guard) check() error {
	if g.broker == nil {
		return nil
	}
	if err := g.broker.Failure(); err != nil {
		return fmt.Errorf("the broker cannot write to its disk, and restarts once it can: %w", err)
	}
	if free := humanize.IBytes(g.free.Load()); g.space.blocksDeciding() {
		return fmt.Errorf("the disk is nearly full: it has %s free, so deciding waits for room and inputs are refused; %s", free, g.advice())
	} else if g.full.Load() {
		return fmt.Errorf("the disk is nearly full: it has %s free, so inputs are refused; %s", free, g.advice())
	}
	if g.congested.Load() {
		return errors.New("inputs come faster than they can be stored, and are refused until the broker catches up")
	}
	return nil
}

func (g *guard) refusals(state overload) []broker.Refusal {
	const failed = "the server cannot write to its disk"
	switch {
	case state.brokerFailed:
		return []broker.Refusal{
			g.refuseInputs(natsserver.NewJSStreamStoreFailedError(errors.New(failed))),
			{Subjects: string(g.cluster) + ".api.>", Reply: refusedQuery(failed + ", and goes on once that has room")},
		}
	case state.full:
		refusal := g.refuseInputs(natsserver.NewJSStreamStoreFailedError(errors.New("the server's disk is nearly full")))
		if state.decidingBlocked { // an admin's config could not be decided, and would use up the space that is left
			refusal.Except = []string{g.cluster.InputSubject(events.InputTick, ""), g.cluster.InputSubject(events.InputConfig, configSender)}
		}
		return []broker.Refusal{refusal}
	case !state.congested && state.flooded == "":
		return nil
	}
	refusal := g.refuseInputs(natsserver.NewJSStreamTooManyRequestsError())
	refusal.Seen = g.floods.count
	if !state.congested {
		refusal.Subjects, refusal.Except = state.flooded, nil
	}
	return []broker.Refusal{refusal}
}

// refuseInputs replies in JetStream's own format, so that any client recognizes the refusal. It lets
// ticks and configs through, so that deadlines pass and a server can start.
func (g *guard) refuseInputs(cause *natsserver.ApiError) broker.Refusal {
	ack := natsserver.JSPubAckResponse{PubAck: &natsserver.PubAck{Stream: g.cluster.InputStream()}, Error: cause}
	reply, _ := json.Marshal(ack) // plain structs cannot fail
	return broker.Refusal{
		Subjects: string(g.cluster) + ".in.>",
		Except:   []string{g.cluster.InputSubject(events.InputTick, ""), g.cluster.InputSubject(events.InputConfig, ">")},
		Reply:    reply,
	}
}

func refusedQuery(cause string) []byte {
	reply, _ := json.Marshal(events.ErrorReply{Error: events.Refusal{Code: events.CodeUnavailable, Message: cause}})
	return reply
}

// rescue frees some of the reserve for a broker that is out of space, and restarts the broker if a write has failed.
func (g *guard) rescue() {
	failed := g.broker.Failure() != nil
	if !failed && g.free.Load() >= minSpace || time.Since(g.rescued) < rescuePause {
		return
	}
	g.rescued = time.Now()
	if g.disk.makeSpace() != nil || !failed {
		return
	}
	if err := g.broker.Restart(); err != nil {
		g.logger.Error("cannot restart the broker, and will try again", "cause", err)
		return
	}
	g.reportOutage()
	g.logger.Info("restarted the broker after a failed write")
}

func (g *guard) collectors() []prometheus.Collector {
	return []prometheus.Collector{
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "allot_disk_free_bytes", Help: "Room left on the disk of the data folder.",
		}, func() float64 { return float64(g.free.Load()) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "allot_disk_full", Help: "1 while the disk of the data folder is nearly full, when an embedded broker refuses inputs.",
		}, func() float64 {
			if g.full.Load() || g.broker != nil && g.broker.Failure() != nil {
				return 1
			}
			return 0
		}),
	}
}
