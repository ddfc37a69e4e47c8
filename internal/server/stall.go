package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/internal/journal"
)

const (
	stallPeriod = time.Second
	// stallAfter outlasts a reader's change of consumer, and most elections.
	stallAfter = 5 * time.Second
)

var errStalled = errors.New("inputs are waiting, and this server makes no progress")

// stall is how long the projector has stayed at one input while later ones waited. The projector
// trails the processor, so this catches either of them being stuck.
type stall struct {
	at     uint64
	length time.Duration
}

func (s stall) check() error {
	if s.length < stallAfter {
		return nil
	}
	return fmt.Errorf("%w: it has stood at input %d for %s", errStalled, s.at, s.length)
}

// watchProgress measures stalls. It counts ticks and not elapsed time, so pausing the process causes
// no stall. An outage that also affects the lease does not count, and nor does waiting for disk space.
func (s *Server) watchProgress(ctx context.Context) error {
	return ctxutil.Every(ctx, stallPeriod, func() error {
		before, now := s.stall.Load(), stall{at: s.view.Position().Input}
		if now.at == before.at && s.lease.Check() == nil && !s.space.blocksDeciding() && s.hasWorkAfter(ctx, now.at) {
			now.length = before.length + stallPeriod
		}
		s.stall.Store(now)
		switch was, is := before.check(), now.check(); {
		case was == nil && is != nil:
			s.options.Logger.Warn("stalled", "cause", is)
		case was != nil && now.at != before.at:
			s.options.Logger.Info("making progress again")
		}
		return nil
	})
}

// hasWorkAfter reports whether inputs are waiting. An error counts as yes: an active server that cannot reach the input log is stuck too.
func (s *Server) hasWorkAfter(ctx context.Context, input uint64) bool {
	if !s.active() {
		return s.follower.goal.Load().Decided > input
	}
	ctx, cancel := context.WithTimeout(ctx, stallPeriod)
	defer cancel()
	last, err := s.log.RecentEnd(ctx, journal.InputLog)
	return err != nil || last > input
}

// resignIfStalled returns an error once the active server has been stalled for a lease's duration and a
// standby exists. The wait doubles each time at the same input, so that a step that is merely slow can finish.
func (s *Server) resignIfStalled(ctx context.Context) error {
	for seen := s.stall.Load(); ; {
		var err error
		seen, err = s.stall.Await(ctx, func(now stall) bool { return now != seen })
		if err != nil {
			return err
		}
		limit := stallAfter + s.options.Lease
		if seen.at == s.resigned.at {
			limit = max(limit, 2*s.resigned.length)
		}
		if seen.length >= limit && s.hasStandby(ctx) {
			s.resigned = seen
			return seen.check()
		}
	}
}

// hasStandby also counts a standby that is not ready, since one that starts during a stall is not ready until the stall ends.
func (s *Server) hasStandby(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, brokerGrace)
	defer cancel()
	// The logs may be unreachable, so this server's last renewal stands in for the broker's time.
	roster, err := s.lease.Roster(ctx, 0)
	return err == nil && roster.Active != nil && slices.ContainsFunc(roster.Standbys, func(standby events.Server) bool {
		return standby.Heard.Add(events.Duration(s.options.Lease)) >= roster.Active.Heard
	})
}
