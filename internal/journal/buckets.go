package journal

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
)

// Bucket opens one of the cluster's key-value buckets, and creates it if needed, with as many replicas as the
// input log. It uses only the config's Bucket, which it prefixes with the cluster's name, Description and TTL.
//
// Any sender can overwrite a key whose name it knows with an ack.
func (j *Journal) Bucket(ctx context.Context, config jetstream.KeyValueConfig) (jetstream.KeyValue, error) {
	inputs, err := j.logStream(ctx, InputLog)
	if err != nil {
		return nil, err
	}
	name := bucketName(j.cluster, config.Bucket)
	// The stream is created directly, because the library would set a duplicate window that a broker may forbid.
	want := jetstream.StreamConfig{
		Name: bucketStream(name), Description: config.Description, Subjects: []string{keySubject(name, ">")},
		MaxAge: config.TTL, Replicas: inputs.CachedInfo().Config.Replicas, Duplicates: minDuplicateWindow,
		MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, AllowRollup: true, DenyDelete: true, AllowDirect: true,
	}
	err = j.ensure(ctx, want.Name, want.Replicas,
		func() error { _, err := j.js.CreateStream(ctx, want); return err },
		func(jetstream.StreamConfig) []string { return nil })
	if err != nil {
		return nil, err
	}
	return j.js.KeyValue(ctx, name)
}

func bucketName(cluster events.Cluster, suffix string) string {
	return strings.ToUpper(string(cluster)) + "_" + suffix
}

func bucketStream(bucket string) string    { return "KV_" + bucket }
func keySubject(bucket, key string) string { return "$KV." + bucket + "." + key }

// Entries returns the last message of each key that matches a pattern, up to limit keys for each
// pattern. Unlike a watcher, it leaves no consumer on the broker.
func (j *Journal) Entries(ctx context.Context, bucket jetstream.KeyValue, limit int, patterns ...string) (map[string]events.Message, error) {
	name := bucket.Bucket()
	stream, err := j.streamByName(ctx, bucketStream(name))
	if err != nil {
		return nil, err
	}
	entries := map[string]events.Message{}
	for _, pattern := range patterns {
		full := len(entries) + limit
		for message, err := range j.eachOnSubject(ctx, stream, keySubject(name, pattern), 0) {
			if err != nil {
				return nil, fmt.Errorf("cannot read the bucket %s: %w", name, err)
			}
			entries[strings.TrimPrefix(message.Subject, keySubject(name, ""))] = newRecord(message).Message
			if len(entries) == full {
				break
			}
		}
	}
	return entries, nil
}

// SecretKey returns a string that all of a cluster's servers can compute. A sender would need the JetStream API to learn it.
func (j *Journal) SecretKey(ctx context.Context) (string, error) {
	hash := sha256.New()
	for _, which := range []Stream{InputLog, DecisionLog} {
		stream, err := j.streamByName(ctx, j.name(which))
		if err != nil {
			return "", err
		}
		fmt.Fprintln(hash, stream.CachedInfo().Created.UnixNano())
	}
	return fmt.Sprintf("%.12x", hash.Sum(nil)), nil
}

// pinPrefix starts the name of a pinned value in a stream's metadata.
const pinPrefix = "allot."

// Pin copies the value of a bucket's only key into the stream's metadata, where no ack can overwrite
// it. It also closes the bucket to other keys.
func (j *Journal) Pin(ctx context.Context, bucket jetstream.KeyValue, key, value string) error {
	stream, err := j.streamByName(ctx, bucketStream(bucket.Bucket()))
	if err != nil {
		return err
	}
	config, only := stream.CachedInfo().Config, []string{keySubject(bucket.Bucket(), key)}
	if config.Metadata[pinPrefix+key] == value && slices.Equal(config.Subjects, only) {
		return nil
	}
	config.Subjects = only
	setMetadata(&config, pinPrefix+key, value)
	_, err = j.js.UpdateStream(ctx, config)
	return err
}

// Pinned returns what [Journal.Pin] last recorded, or "".
func (j *Journal) Pinned(ctx context.Context, bucket jetstream.KeyValue, key string) (string, error) {
	stream, err := j.streamByName(ctx, bucketStream(bucket.Bucket()))
	if err != nil {
		return "", err
	}
	return stream.CachedInfo().Config.Metadata[pinPrefix+key], nil
}
