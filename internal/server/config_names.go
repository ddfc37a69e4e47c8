package server

import (
	"slices"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/namecheck"
)

// warnOfMisspeltResources logs those of the config in force. The allocator accepts them, since nodes may join after their config.
func (s *Server) warnOfMisspeltResources() {
	for _, unknown := range namecheck.Misspelt(s.view.ConfigAndInventory()) {
		s.options.Logger.Warn("a key of the config has no effect", "cause", unknown.String())
	}
}

// bringsNewConfig reports whether a step puts a config in force, apart from those that the start of the server covers.
func (s *Server) bringsNewConfig(step journal.Step) bool {
	return step.Input.Kind == events.InputConfig && step.Input.Seq != s.config.seq && !s.isReplayed(step) &&
		slices.ContainsFunc(step.Decisions, func(d events.Decision) bool { return d.Fact.Kind() == events.KindConfigured })
}
