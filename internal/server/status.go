package server

import (
	"context"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
)

// decided is the last input that this server knows to be decided.
func (s *Server) decided() uint64 { return max(s.follower.goal.Load().Decided, s.view.Moment().Seq) }

// status asks the broker all that it says, but for how far this server has come.
func (s *Server) status(ctx context.Context) (*events.StatusReply, error) {
	status := &events.StatusReply{Moment: s.view.Moment(), AnsweredBy: s.options.Name, Decided: s.decided()}
	if clock := s.view.Clock(); clock.Ahead > 0 {
		status.Clock = &events.ClockStatus{AheadMillis: int64(clock.Ahead), Input: clock.Cause}
	}
	logs, err := s.log.ReportedExtents(ctx)
	if err != nil {
		return nil, err
	}
	status.Inputs, status.Decisions = logs.Inputs.LogStatus, logs.Decisions.LogStatus
	status.Lag = logs.Inputs.Last - min(logs.Inputs.Last, status.Decided)
	roster, err := s.lease.Roster(ctx, logs.Inputs.Now)
	if err != nil {
		return nil, err
	}
	status.Active, status.Standbys = roster.Active, roster.Standbys
	return status, s.addCheckpoints(ctx, logs, status)
}

func (s *Server) addCheckpoints(ctx context.Context, logs journal.Extents, status *events.StatusReply) error {
	store, err := s.log.CheckpointExtent(ctx)
	if err != nil {
		return err
	}
	shared, err := s.log.Within(ctx, logs)
	if status.Checkpoints, status.CheckpointBytes = len(shared), store.Bytes; len(shared) > 0 {
		newest := shared[len(shared)-1]
		status.Checkpoint = &events.CheckpointStatus{Input: newest.Input, N: newest.N, Time: newest.Time}
	}
	return err
}
