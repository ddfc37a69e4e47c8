package server

import (
	"context"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/internal/server/processor"
)

// stopOlderStandbys gives a new log its opened decision as soon as a server with older rules stands by, which stops there.
func (s *Server) stopOlderStandbys(ctx context.Context, p *processor.Processor) error {
	isOlder := func(standby events.Server) bool { return standby.Rules < allocator.Rules }
	for ctx.Err() == nil {
		if _, err := p.Await(ctx, processor.Progress.NeedsOpening); err != nil {
			break
		}
		// What fails is tried again, and the processor reports the outage.
		if roster, err := s.lease.Roster(ctx, 0); err == nil && slices.ContainsFunc(roster.Standbys, isOlder) {
			_, _ = s.log.Send(ctx, "", &events.Tick{Open: true, SpareNodes: true})
		}
		_ = ctxutil.Sleep(ctx, retryPause)
	}
	return ctx.Err()
}
