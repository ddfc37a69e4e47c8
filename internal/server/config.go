package server

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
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

var errConfigForgotten = errors.New("the record of the last config file was overwritten, and the logs are trimmed past it")

// configFile is the config that a server was started with. The zero configFile is none.
type configFile struct {
	digest []byte
	bucket jetstream.KeyValue
	// seq is 0 unless it was sent.
	seq uint64
	// rejected is set before the projector applies the step, so it can be read once AwaitInput returns.
	rejected *events.Rejected
}

func digestOf(body []byte) []byte {
	digest := sha256.Sum256(body)
	return digest[:]
}

// sendConfig sends a config unless it is the last that a server put in force,
// so that a restart never undoes a config that an operator has applied since.
func (s *Server) sendConfig(ctx context.Context) (err error) {
	if s.options.Config == nil {
		return nil
	}
	c := configFile{digest: digestOf(events.Encode(s.options.Config))}
	c.bucket, err = s.log.Bucket(ctx, jetstream.KeyValueConfig{Bucket: "SERVE", Description: "What Allot's servers remember"})
	if err != nil {
		return err
	}
	switch unchanged, err := s.isLastConfig(ctx, c); {
	case errors.Is(err, errConfigForgotten):
		s.options.Logger.Warn("the config in force stays; if the file has changed, use 'allot config apply'", "cause", err)
	case err != nil:
		return err
	case unchanged:
		s.options.Logger.Info("the config file is as at the last start, so any config applied since stays in force")
	default:
		c.seq, err = s.log.Send(ctx, configSender, s.options.Config)
		if err != nil {
			return fmt.Errorf("cannot send the config: %w", err)
		}
	}
	s.config = c
	return nil
}

// isLastConfig reports whether c is the last config file that a server put in force. A mismatch in the logs is not proof: they may be
// trimmed, or an operator may have applied a config as the sender "serve", which is often the servers' login. So it then asks the bucket.
func (s *Server) isLastConfig(ctx context.Context, c configFile) (bool, error) {
	logged, err := s.log.LastConfig(ctx, configSender)
	if err != nil || logged != nil && bytes.Equal(digestOf(logged), c.digest) {
		return err == nil, err
	}
	if logs, err := s.log.Extents(ctx); err != nil || logged == nil && !logs.Trimmed() {
		return false, err
	}
	remembered, err := s.rememberedConfigDigest(ctx, c.bucket)
	if logged != nil && errors.Is(err, errConfigForgotten) {
		return false, nil
	}
	return bytes.Equal(remembered, c.digest), err
}

// rememberedConfigDigest returns nil if the bucket has none.
func (s *Server) rememberedConfigDigest(ctx context.Context, bucket jetstream.KeyValue) ([]byte, error) {
	switch pinned, err := s.log.Pinned(ctx, bucket, configKey); {
	case err != nil:
		return nil, err
	case pinned != "":
		return hex.DecodeString(pinned)
	}
	return storedConfigDigest(ctx, bucket)
}

// storedConfigDigest reads the key, for a bucket with no pinned value. An ack may have overwritten it.
func storedConfigDigest(ctx context.Context, bucket jetstream.KeyValue) ([]byte, error) {
	switch entry, err := bucket.Get(ctx, configKey); {
	case errors.Is(err, jetstream.ErrKeyNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	case len(entry.Value()) != sha256.Size || json.Valid(entry.Value()):
		return nil, errConfigForgotten
	default:
		return entry.Value(), nil
	}
}

// watch records a rejection of the config, if this step has one.
func (c *configFile) watch(step journal.Step) {
	if step.Input.Seq != c.seq {
		return
	}
	for _, d := range step.Decisions {
		if rejected, ok := d.Fact.(*events.Rejected); ok {
			c.rejected = rejected
		}
	}
}

// confirmConfig waits until the config is in force, and only then stores its hash, so that a rejected config is sent again at the next start.
func (s *Server) confirmConfig(ctx context.Context) error {
	c := &s.config
	if c.bucket == nil {
		return nil
	}
	if err := s.view.AwaitInput(ctx, c.seq); err != nil {
		return err
	}
	if c.rejected != nil {
		return fmt.Errorf("the config was rejected: %s; start without --config to keep the one in force", c.rejected.Message)
	}
	_, err := c.bucket.Put(ctx, configKey, c.digest)
	if err == nil {
		err = s.log.Pin(ctx, c.bucket, configKey, hex.EncodeToString(c.digest))
	}
	if err != nil {
		return fmt.Errorf("cannot remember the config: %w", err)
	}
	return nil
}
