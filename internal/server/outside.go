package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/internal/journal"
)

const duplicateCheckPeriod = 5 * time.Second

// checkBroker refuses an unsuitable outside broker, before anything is created on it.
func (s *Server) checkBroker(ctx context.Context) error {
	if s.options.Connect == nil {
		return nil
	}
	return journal.CheckBroker(ctx, s.conn, s.options.Cluster, s.options.Replicas, journal.InDomain(s.options.Domain))
}

// watchForDuplicateLog stops a server that created its own logs because a leaf node's link was down when it started.
func (s *Server) watchForDuplicateLog(ctx context.Context) error {
	return ctxutil.Every(ctx, duplicateCheckPeriod, func() error {
		if err := s.log.CheckDuplicateLog(ctx); errors.Is(err, journal.ErrDuplicateLog) {
			return err
		}
		return nil
	})
}

// explainDisconnect points to the broker settings that can close a running server's connection if they are lowered.
func (s *Server) explainDisconnect(err error) error {
	if !errors.Is(err, nats.ErrConnectionClosed) && !errors.Is(err, nats.ErrMaxPayload) {
		return err
	}
	if last := s.conn.LastError(); s.conn.IsClosed() && last != nil {
		err = fmt.Errorf("%w, after %w", err, last)
	}
	return fmt.Errorf("%w; see the broker's max_payload and max_control_line", err)
}
