package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/allot/allot/internal/api"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/projector"
)

const (
	httpHeaderTimeout = 10 * time.Second
	httpWriteTimeout  = time.Minute
	httpIdleTimeout   = 2 * time.Minute
)

// startAPI answers from the start, so that a long recovery looks like one and not like a server that is down.
func (s *Server) startAPI(listener net.Listener, view *projector.Projector, metrics *api.Metrics) error {
	service := api.New(api.Options{
		Cluster: s.options.Cluster, Projector: view, Metrics: metrics, Logger: s.options.Logger,
		CatchUp: s.catchUp, Ready: s.ready, Lag: s.lag,
		Foreign: func() uint64 { return s.follower.reached.Load().foreign },
	})
	unsubscribe, err := service.Subscribe(s.conn)
	if err != nil {
		return err
	}
	s.onClose(unsubscribe)
	web := &http.Server{
		Handler:           service.Handler(),
		BaseContext:       func(net.Listener) context.Context { return s.working },
		ReadHeaderTimeout: httpHeaderTimeout,
		WriteTimeout:      httpWriteTimeout,
		IdleTimeout:       httpIdleTimeout,
		ErrorLog:          slog.NewLogLogger(s.options.Logger.Handler(), slog.LevelWarn),
	}
	s.run(func(ctx context.Context) error {
		context.AfterFunc(ctx, func() { _ = web.Close() })
		return fmt.Errorf("serving HTTP: %w", web.Serve(listener))
	})
	return nil
}

// catchUp holds a query back until the server has started, as no answer should come from before its config.
func (s *Server) catchUp(ctx context.Context) error {
	if _, err := s.started.Await(ctx, func(started bool) bool { return started }); err != nil {
		return errStarting
	}
	return s.follower.catchUp(ctx)
}

var errStarting = errors.New("still starting")

func (s *Server) ready() error {
	if !s.started.Load() {
		return errStarting
	}
	return s.processor.Check()
}

func (s *Server) lag(ctx context.Context) (uint64, error) {
	end, err := s.log.End(ctx, journal.InputLog)
	return end.Seq - min(end.Seq, s.processor.Progress().Decided), err
}
