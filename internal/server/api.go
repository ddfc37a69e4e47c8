package server

import (
	"context"
	"net"

	"github.com/allot/allot/internal/server/api"
)

// startAPI serves HTTP at once, so that a long recovery does not look like a dead server.
func (s *Server) startAPI(ctx context.Context, listener net.Listener) error {
	service := api.New(api.Options{
		Cluster: s.options.Cluster, Projector: s.view, Metrics: s.metrics, Logger: s.options.Logger,
		CatchUp: s.catchUp, Ready: s.ready, Status: s.status, Health: s.health, Listening: s.listening,
		Foreign: func() uint64 { return s.follower.reached.Load().foreign },
	})
	s.serveHTTP(service, listener)
	return s.retryDuringElections(ctx, s.catchUpIfStandby, func(context.Context) (err error) {
		s.unsubscribe, err = service.Subscribe(s.conn)
		return err
	})
}

// catchUpIfStandby keeps a standby that is behind from taking queries away from a server that can answer them.
func (s *Server) catchUpIfStandby(ctx context.Context) error {
	if r, err := s.awaitRole(ctx); err != nil || r.processor != nil {
		return err
	}
	return s.awaitBacklog(ctx)
}

// catchUp delays a query until the server has started, so that no answer predates its config, and then until the projector is current.
func (s *Server) catchUp(ctx context.Context) error {
	if err := s.awaitStart(ctx); err != nil {
		return errStarting
	}
	return s.follower.catchUp(ctx)
}

// listening reports whether anyone subscribes to a subject. On an outside broker it cannot tell, and assumes so.
func (s *Server) listening(subject string) bool {
	embedded := s.Embedded()
	return embedded == nil || embedded.HasSubscriber(subject)
}
