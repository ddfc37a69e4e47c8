package journal

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats.go/jetstream"
)

// mostRefusals of the fence in a row are taken for a stream of foreign messages.
const mostRefusals = 4

// entrance is the subjects on which the decision log takes messages. A sender can aim acks at the usual
// ones by its reply subjects, and each moves the fence. So a writer that is kept out moves them to secret ones.
type entrance struct {
	// subjects is their pattern as last seen, or nil.
	subjects atomic.Pointer[string]
	refusals atomic.Int32
}

func (e *entrance) learn(config jetstream.StreamConfig) {
	if len(config.Subjects) == 1 {
		e.subjects.Store(new(config.Subjects[0]))
	}
}

func (j *Journal) usualEntrance() string { return string(j.cluster) + ".commit.>" }

func (j *Journal) secretEntrance(secret string) string {
	return string(j.cluster) + ".commit-" + secret + ".>"
}

func (j *Journal) commitSubject(topic string) string {
	pattern := j.entrance.subjects.Load()
	if pattern == nil {
		pattern = new(j.usualEntrance())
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
	config.Subjects = []string{j.secretEntrance(secret)}
	config.SubjectTransform = &jetstream.SubjectTransformConfig{Source: string(j.cluster) + ".*.>", Destination: j.cluster.DecisionSubject(">")}
	return config
}

// noteRefusal is told of each append that the fence refuses.
func (j *Journal) noteRefusal(ctx context.Context) {
	if j.entrance.refusals.Add(1)%mostRefusals != 0 {
		return
	}
	if err := j.moveEntrance(ctx); err != nil {
		j.logger.Warn("cannot close the decision log to foreign messages", "cause", err)
	}
}

// moveEntrance leaves a replicated log alone: each replica applies the transform by
// itself, so one that had yet to hear of the new one would store another subject.
func (j *Journal) moveEntrance(ctx context.Context) error {
	stream, err := j.stream(ctx, DecisionLog)
	if err != nil {
		return err
	}
	config := stream.CachedInfo().Config
	if config.Replicas > 1 || !slices.Contains(config.Subjects, j.usualEntrance()) {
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
	j.entrance.learn(config)
	j.logger.Warn("other messages kept coming between the decisions, so the log now takes them only on subjects that no sender can name", "stream", config.Name)
	return nil
}
