package journal

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats.go/jetstream"
)

// After this many refused appends in a row, the writer assumes a steady flow of foreign messages.
const maxFenceRefusals = 4

// commitSubjects tracks the subjects on which the decision log accepts appends. See "Stored acks" in the package comment.
type commitSubjects struct {
	// pattern is the stream's subject as last seen. It starts as the default.
	pattern  atomic.Pointer[string]
	refusals atomic.Int32
}

func (c *commitSubjects) update(config jetstream.StreamConfig) {
	if len(config.Subjects) == 1 {
		c.pattern.Store(new(config.Subjects[0]))
	}
}

func (j *Journal) defaultCommitPattern() string { return string(j.cluster) + ".commit.>" }

func (j *Journal) commitSubject(topic string) string {
	return strings.TrimSuffix(*j.commitSubjects.pattern.Load(), ">") + topic
}

// secretIn returns the secret in a decision log's subjects, or "" if it has the default ones.
func (j *Journal) secretIn(config jetstream.StreamConfig) string {
	for _, pattern := range config.Subjects {
		if rest, moved := strings.CutPrefix(pattern, string(j.cluster)+".commit-"); moved {
			secret, _, _ := strings.Cut(rest, ".")
			return secret
		}
	}
	return ""
}

// withSecret returns the config with secret subjects. Its transform matches the default subjects too, since an append may be in flight.
func (j *Journal) withSecret(config jetstream.StreamConfig, secret string) jetstream.StreamConfig {
	config.Subjects = []string{string(j.cluster) + ".commit-" + secret + ".>"}
	config.SubjectTransform = &jetstream.SubjectTransformConfig{Source: string(j.cluster) + ".*.>", Destination: j.cluster.DecisionSubject(">")}
	return config
}

func (j *Journal) countFenceRefusal(ctx context.Context) {
	if j.commitSubjects.refusals.Add(1)%maxFenceRefusals != 0 {
		return
	}
	if err := j.switchToSecretSubjects(ctx); err != nil {
		j.logger.Warn("cannot close the decision log to foreign messages", "cause", err)
	}
}

// switchToSecretSubjects does nothing to a replicated log. Each replica applies the subject transform
// itself, so one that heard of the change late would store a different subject.
func (j *Journal) switchToSecretSubjects(ctx context.Context) error {
	stream, err := j.logStream(ctx, DecisionLog)
	if err != nil {
		return err
	}
	config := stream.CachedInfo().Config
	if config.Replicas > 1 || !slices.Contains(config.Subjects, j.defaultCommitPattern()) {
		return nil
	}
	secret, err := j.SecretKey(ctx)
	if err != nil {
		return err
	}
	config = j.withSecret(config, secret)
	if _, err := j.js.UpdateStream(ctx, config); err != nil {
		return err
	}
	j.commitSubjects.update(config)
	j.logger.Warn("other messages kept coming between the decisions, so the log now takes them only on subjects that no sender can name", "stream", config.Name)
	return nil
}
