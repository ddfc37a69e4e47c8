package server

import (
	"github.com/allot/allot/projector"
	"github.com/allot/allot/projector/past"
)

// startPast lets the projector answer about earlier moments.
func (s *Server) startPast(view *projector.Projector) {
	rewinder := past.NewRewinder(past.Options{
		Present: view, Log: s.log, Checkpoints: s.checkpoints.store,
		Belongs: s.log.Belongs, Fetch: s.checkpoints.fetchNearest,
	})
	view.SetPast(rewinder)
	s.onClose(rewinder.Close)
}
