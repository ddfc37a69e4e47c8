package journal

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats.go/jetstream"
)

// maxFenceRefusals of the fence in a row are taken for a stream of foreign messages.
const maxFenceRefusals = 4

// commitSubjects is the subjects on which the decision log takes messages. A sender can aim acks at the usual
// ones by its reply subjects, and each moves the fence. So a writer that is kept out moves them to secret ones.
type commitSubjects struct {
	// pattern is their pattern as last seen, or nil.
	pattern  atomic.Pointer[string]
	refusals atomic.Int32
}

func (c *commitSubjects) update(config jetstream.StreamConfig) {
	if len(config.Subjects) == 1 {
		c.pattern.Store(new(config.Subjects[0]))
	}
}

func (j *Journal) defaultCommitPattern() string { return string(j.cluster) + ".commit.>" }

func (j *Journal) secretCommitPattern(secret string) string {
	return string(j.cluster) + ".commit-" + secret + ".>"
}

func (j *Journal) commitSubject(topic string) string {
	pattern := j.commitSubjects.pattern.Load()
	if pattern == nil {
		pattern = new(j.defaultCommitPattern())
	}
	return strings.TrimSuffix(*pattern, ">") + topic
}

// secretIn returns the secret of a decision log whose entrance has been moved, and otherwise "".
func (j *Journal) secretIn(config jetstream.StreamConfig) string {
	for _, pattern := range config.Subjects {
		if rest, moved := strings.CutPrefix(pattern, string(j.cluster)+".commit-"); moved {
			secret, _, _ := strings.Cut(rest, ".")
			return secret
		}
	}
	return ""
}

// withSecret has a transform that fits the usual subjects too, as a decision may be on its way there.
func (j *Journal) withSecret(config jetstream.StreamConfig, secret string) jetstream.StreamConfig {
	config.Subjects = []string{j.secretCommitPattern(secret)}
	config.SubjectTransform = &jetstream.SubjectTransformConfig{Source: string(j.cluster) + ".*.>", Destination: j.cluster.DecisionSubject(">")}
	return config
}

// countFenceRefusal is told of each append that the fence refuses.
func (j *Journal) countFenceRefusal(ctx context.Context) {
	if j.commitSubjects.refusals.Add(1)%maxFenceRefusals != 0 {
		return
	}
	if err := j.switchToSecretSubjects(ctx); err != nil {
		j.logger.Warn("cannot close the decision log to foreign messages", "cause", err)
	}
}

// switchToSecretSubjects leaves a replicated log alone: each replica applies the transform by
// itself, so one that had yet to hear of the new one would store another subject.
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
