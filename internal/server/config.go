package server

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
)

const (
	configSender = "serve"
	// configKey holds the SHA-256 of the last config that a server put in force.
	configKey = "config"
)

// sentConfig is a config that a server has sent at its start. The zero sentConfig is none.
type sentConfig struct {
	seq    uint64
	digest []byte
	memory jetstream.KeyValue
	// rejected is set before the projector has the step.
	rejected *events.Rejected
}

// sendConfig sends a config unless it is the last that a server put in force,
// so that a restart never undoes a config that an operator has applied since.
func (s *Server) sendConfig(ctx context.Context) error {
	if s.options.Config == nil {
		return nil
	}
	memory, err := s.log.Bucket(ctx, jetstream.KeyValueConfig{Bucket: "SERVE", Description: "What Allot's servers remember"})
	if err != nil {
		return err
	}
	digest := sha256.Sum256(events.Encode(s.options.Config))
	switch last, err := memory.Get(ctx, configKey); {
	case errors.Is(err, jetstream.ErrKeyNotFound):
	case err != nil:
		return err
	case bytes.Equal(last.Value(), digest[:]):
		s.options.Logger.Info("the config file is as at the last start, so any config applied since stays in force")
		return nil
	}
	seq, err := s.log.Send(ctx, configSender, s.options.Config)
	if err != nil {
		return fmt.Errorf("cannot send the config: %w", err)
	}
	s.config = sentConfig{seq: seq, digest: digest[:], memory: memory}
	return nil
}

// watch looks out for the config's step.
func (c *sentConfig) watch(step journal.Step) {
	if step.Input.Seq != c.seq {
		return
	}
	for _, d := range step.Decisions {
		if rejected, ok := d.Fact.(*events.Rejected); ok {
			c.rejected = rejected
		}
	}
}

// confirmConfig waits until the config is in force, and only then remembers it: one that is rejected is sent again at the next start.
func (s *Server) confirmConfig(ctx context.Context) error {
	c := &s.config
	if c.seq == 0 {
		return nil
	}
	if err := s.view.AwaitInput(ctx, c.seq); err != nil {
		return err
	}
	if c.rejected != nil {
		return fmt.Errorf("the config was rejected: %s; start without --config to keep the one in force", c.rejected.Message)
	}
	if _, err := c.memory.Put(ctx, configKey, c.digest); err != nil {
		return fmt.Errorf("cannot remember the config: %w", err)
	}
	return nil
}
