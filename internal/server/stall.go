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

// stall is for how long the view has stood at an input while later ones waited. The view
// trails the processor, so it stands still whichever of the two is stuck, and for whatever reason.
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

// watchProgress counts looks and not time, so that a pause of the process is no stall. Nor is an outage that takes the lease with it, or a wait for room on the disk.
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

// hasWorkAfter errs on the side of yes: an active server that cannot see the input log cannot decide it either.
func (s *Server) hasWorkAfter(ctx context.Context, input uint64) bool {
	if !s.active() {
		return s.follower.goal.Load().Decided > input
	}
	ctx, cancel := context.WithTimeout(ctx, stallPeriod)
	defer cancel()
	last, err := s.log.RecentEnd(ctx, journal.InputLog)
	return err != nil || last > input
}

// resignIfStalled returns once the active server has been stalled for a lease, and a standby is there to try.
// It waits twice as long each time at the same input, so that a step that is merely slow gets done.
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

// hasStandby counts one that is not ready too, as one that starts during a stall waits for its end.
func (s *Server) hasStandby(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, brokerGrace)
	defer cancel()
	// The logs may be what is out of reach, so the broker's time is taken from this server's last renewal.
	roster, err := s.lease.Roster(ctx, 0)
	return err == nil && roster.Active != nil && slices.ContainsFunc(roster.Standbys, func(standby events.Server) bool {
		return standby.Heard.Add(events.Duration(s.options.Lease)) >= roster.Active.Heard
	})
}
