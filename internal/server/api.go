package server

import (
	"context"
	"net"

	"github.com/allot/allot/internal/server/api"
)

// startAPI answers over HTTP from the start, so that a long recovery looks like one and not like a server that is down.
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

// catchUp holds a query back until the server has started, as no answer should come from before its config.
func (s *Server) catchUp(ctx context.Context) error {
	if err := s.awaitStart(ctx); err != nil {
		return errStarting
	}
	return s.follower.catchUp(ctx)
}

// listening knows of no subscription on an outside broker, and so takes it that there is one.
func (s *Server) listening(subject string) bool {
	embedded := s.Embedded()
	return embedded == nil || embedded.HasSubscriber(subject)
}
