package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/projector/latest"
)

var errStarting = errors.New("still starting")

// ready says why the server cannot play its part just now. A standby's is to answer queries, and to be able to take over.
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
	for _, err := range []error{s.ready(), s.checkpoints.saving.check(), s.trimming.check()} {
		if err != nil {
			problems = append(problems, err.Error())
		}
	}
	return problems
}

// decided is the last input that this server knows to be decided.
func (s *Server) decided() uint64 { return max(s.follower.goal.Load().Decided, s.view.Moment().Seq) }

// status asks the broker all that it says, but for how far this server has come.
func (s *Server) status(ctx context.Context) (*events.StatusReply, error) {
	status := &events.StatusReply{Moment: s.view.Moment(), AnsweredBy: s.options.Name, Decided: s.decided()}
	logs, err := s.log.Extents(ctx)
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

// chore is work in the background whose failure stops nothing, and which an operator should still hear of.
type chore struct {
	doing   string
	logger  *slog.Logger
	failure latest.Value[error]
}

// note logs how an attempt ended, if that is news.
func (c *chore) note(err error) {
	switch before := c.failure.Load(); {
	case err != nil && (before == nil || before.Error() != err.Error()):
		c.logger.Warn(c.doing+" fails, and will be tried again", "cause", err)
	case err == nil && before != nil:
		c.logger.Info(c.doing + " works again")
	}
	c.failure.Store(err)
}

func (c *chore) forget() { c.failure.Store(nil) }

func (c *chore) check() error {
	if err := c.failure.Load(); err != nil {
		return fmt.Errorf("%s fails: %w", c.doing, err)
	}
	return nil
}
