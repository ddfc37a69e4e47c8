package server

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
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
	answer chan []events.Decision
}

// sendConfig sends a config unless it is the last that a server put in force,
// so that a restart never undoes a config that an operator has applied since.
func sendConfig(ctx context.Context, conn *nats.Conn, log *journal.Journal, cluster events.Cluster, config *events.Config) (sentConfig, error) {
	if config == nil {
		return sentConfig{}, nil
	}
	memory, err := openMemory(ctx, conn, cluster)
	if err != nil {
		return sentConfig{}, err
	}
	digest := sha256.Sum256(events.Encode(config))
	switch last, err := memory.Get(ctx, configKey); {
	case errors.Is(err, jetstream.ErrKeyNotFound):
	case err != nil || bytes.Equal(last.Value(), digest[:]):
		return sentConfig{}, err
	}
	seq, err := log.Send(ctx, configSender, config)
	return sentConfig{seq: seq, digest: digest[:], memory: memory, answer: make(chan []events.Decision, 1)}, err
}

func openMemory(ctx context.Context, conn *nats.Conn, cluster events.Cluster) (jetstream.KeyValue, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	bucket := strings.ToUpper(string(cluster)) + "_SERVE"
	memory, err := js.KeyValue(ctx, bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: bucket, Description: "What Allot's servers remember"})
	}
	return memory, err
}

// watch looks out for the config's step.
func (c sentConfig) watch(step journal.Step) {
	if step.Input.Seq == c.seq {
		c.answer <- step.Decisions
	}
}

// confirm waits until the config is in force, and only then remembers it: one that is rejected is sent again at the next start.
func (c sentConfig) confirm(ctx context.Context) error {
	if c.seq == 0 {
		return nil
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case decisions := <-c.answer:
		for _, d := range decisions {
			if rejected, ok := d.Fact.(*events.Rejected); ok {
				return fmt.Errorf("the config was rejected: %s; start without --config to keep the one in force", rejected.Message)
			}
		}
	}
	if _, err := c.memory.Put(ctx, configKey, c.digest); err != nil {
		return fmt.Errorf("cannot remember the config: %w", err)
	}
	return nil
}
