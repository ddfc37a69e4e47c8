package server

import (
	"cmp"
	"errors"

	"github.com/allot/allot/internal/server/api"
	"github.com/allot/allot/internal/server/repair"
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
	for _, err := range []error{s.ready(), s.checkpoints.saving.check(), s.trimming.check(), repair.Reminder(s.options.DataDir)} {
		if err != nil {
			problems = append(problems, err.Error())
		}
	}
	return problems
}

func (s *Server) health() api.Health {
	return api.Health{Ready: s.ready() == nil, Active: s.active(), Failing: map[api.Chore]bool{
		api.Checkpoints: s.checkpoints.saving.check() != nil,
		api.Retention:   s.trimming.check() != nil,
	}}
}
