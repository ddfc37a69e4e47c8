package server

import (
	"cmp"
	"context"
	"errors"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/server/api"
	"github.com/allot/allot/internal/server/repair"
)

// decided is the last input that this server knows to be decided.
func (s *Server) decided() uint64 { return max(s.follower.goal.Load().Decided, s.view.Moment().Seq) }

// status answers the status query. Everything but this server's own progress comes from the broker.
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
	status.Checkpoints, status.CheckpointBytes = len(shared), store.Bytes
	if len(shared) > 0 {
		newest := shared[len(shared)-1]
		status.Checkpoint = &events.CheckpointStatus{Input: newest.Input, N: newest.N, Time: newest.Time}
	}
	return err
}

var errStarting = errors.New("still starting")

// ready returns an error while the server cannot do its job. A standby's job is to answer queries and be able to take over.
func (s *Server) ready() error {
	if !s.started.Load() {
		return errStarting
	}
	if err := s.guard.check(); err != nil {
		return err
	}
	if p := s.role.Load().processor; p != nil {
		return cmp.Or(p.Check(), s.stall.Load().check())
	}
	return cmp.Or(s.lease.Check(), s.stall.Load().check())
}

func (s *Server) problems() (problems []string) {
	for _, err := range []error{s.ready(), s.checkpoints.saving.check(), s.trimming.check(), repair.Reminder(s.options.DataDir)} {
		if err != nil {
			problems = append(problems, err.Error())
		}
	}
	return problems
}

func (s *Server) health() api.Health {
	return api.Health{Ready: s.ready() == nil, Active: s.active(), Failing: map[string]bool{
		"checkpoints": s.checkpoints.saving.check() != nil,
		"retention":   s.trimming.check() != nil,
	}}
}
