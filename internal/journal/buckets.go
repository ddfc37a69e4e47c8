package journal

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/allot/allot/events"
)

// Bucket opens one of the cluster's key-value buckets, and first makes it if it is
// missing. Its name is the cluster's and then the one given. It has as many replicas as the input log.
func (j *Journal) Bucket(ctx context.Context, config jetstream.KeyValueConfig) (jetstream.KeyValue, error) {
	inputs, err := j.stream(ctx, InputLog)
	if err != nil {
		return nil, err
	}
	config.Bucket, config.Replicas = bucketName(j.cluster, config.Bucket), inputs.CachedInfo().Config.Replicas
	err = j.ensure(ctx, "KV_"+config.Bucket, config.Replicas,
		func() error { _, err := j.js.CreateKeyValue(ctx, config); return err },
		func(jetstream.StreamConfig) []string { return nil })
	if err != nil {
		return nil, err
	}
	return j.js.KeyValue(ctx, config.Bucket)
}

func bucketName(cluster events.Cluster, suffix string) string {
	return strings.ToUpper(string(cluster)) + "_" + suffix
}

// Entries returns the last message of each key in a small bucket. Unlike a watcher, it leaves nothing behind on the broker.
func (j *Journal) Entries(ctx context.Context, bucket jetstream.KeyValue) (entries []events.Message, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	messages, err := jetstreamext.GetLastMsgsFor(ctx, j.js, "KV_"+bucket.Bucket(), []string{"$KV." + bucket.Bucket() + ".>"})
	if err != nil {
		return nil, fmt.Errorf("cannot read the bucket %s: %w", bucket.Bucket(), err)
	}
	for message, err := range messages {
		if errors.Is(err, jetstreamext.ErrNoMessages) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the bucket %s: %w", bucket.Bucket(), err)
		}
		entries = append(entries, newRecord(message).Message)
	}
	// The iterator ends in silence when time runs out.
	return entries, ctx.Err()
}
