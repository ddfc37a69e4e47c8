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

// checkBroker refuses an outside broker that will not do, before anything is made there.
func (s *Server) checkBroker(ctx context.Context) error {
	if s.options.Connect == nil {
		return nil
	}
	return journal.CheckBroker(ctx, s.conn, s.options.Cluster, s.options.Replicas, journal.InDomain(s.options.Domain))
}

// watchForDuplicateLog stops a server that was started while a leaf node's link was down, and so made logs of its own.
func (s *Server) watchForDuplicateLog(ctx context.Context) error {
	return ctxutil.Every(ctx, duplicateCheckPeriod, func() error {
		if err := s.log.CheckDuplicateLog(ctx); errors.Is(err, journal.ErrDuplicateLog) {
			return err
		}
		return nil
	})
}

// explainDisconnect names the broker's setting behind an error that has stopped the server, as when one is lowered while it runs.
func (s *Server) explainDisconnect(err error) error {
	if !errors.Is(err, nats.ErrConnectionClosed) && !errors.Is(err, nats.ErrMaxPayload) {
		return err
	}
	if last := s.conn.LastError(); s.conn.IsClosed() && last != nil {
		err = fmt.Errorf("%w, after %w", err, last)
	}
	return fmt.Errorf("%w; see the broker's max_payload and max_control_line", err)
}
