package journal

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// minDuplicateWindow is the least that NATS allows.
const minDuplicateWindow = 100 * time.Millisecond

// logConfig keeps every message: a stream that an operator limits refuses new ones when it is full.
func logConfig(name, description, subjects string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:               name,
		Description:        description,
		Subjects:           []string{subjects},
		Storage:            jetstream.FileStorage,
		Discard:            jetstream.DiscardNew,
		AllowAtomicPublish: true,
		// Message ids are stream-wide, so one sender's could suppress another's input.
		Duplicates: minDuplicateWindow,
	}
}

func (j *Journal) inputConfig() jetstream.StreamConfig {
	return logConfig(j.cluster.InputStream(), "Allot's inputs", string(j.cluster)+".in.>")
}

// decisionConfig accepts decisions on one set of subjects, and republishes them on another once they
// are stored. So no subscriber sees an append that the fence refused.
func (j *Journal) decisionConfig() jetstream.StreamConfig {
	commit, out := j.defaultCommitPattern(), j.cluster.DecisionSubject(">")
	config := logConfig(j.cluster.DecisionStream(), "Allot's decisions", commit)
	config.SubjectTransform = &jetstream.SubjectTransformConfig{Source: commit, Destination: out}
	config.RePublish = &jetstream.RePublish{Source: out, Destination: out}
	config.AllowDirect = true
	return config
}

// logProblems is stricter than storeProblems, because any sender writes to a log, and a log must have no gap.
func (j *Journal) logProblems(have, want jetstream.StreamConfig) []string {
	if secret := j.secretIn(have); secret != "" && want.Name == j.name(DecisionLog) {
		want = j.withSecret(want, secret)
	}
	p := dataLossRisks(have)
	p.add(have.AllowRollup, "it has allow_rollup_hdrs, which lets a sender delete the whole log")
	return append(p, incompatibilities(have, want)...)
}

func (j *Journal) makeStreams(ctx context.Context, replicas int) error {
	for _, want := range []jetstream.StreamConfig{j.inputConfig(), j.decisionConfig()} {
		want.Replicas = replicas
		err := j.ensure(ctx, want.Name, replicas,
			func() error { _, err := j.js.CreateStream(ctx, want); return err },
			func(have jetstream.StreamConfig) []string { return j.logProblems(have, want) })
		if err != nil {
			return err
		}
	}
	if err := j.limitInputsToLeafNode(ctx); err != nil {
		return err
	}
	store := jetstream.ObjectStoreConfig{Bucket: j.checkpointBucket(), Description: "Allot's checkpoints", Replicas: replicas}
	return j.ensure(ctx, j.checkpointStream(), replicas, func() error { _, err := j.js.CreateObjectStore(ctx, store); return err }, storeProblems)
}

// ensure creates a stream if it is missing. Otherwise it checks the stream's settings, and adds replicas if there are too few.
func (j *Journal) ensure(ctx context.Context, name string, replicas int, create func() error, problemsOf func(jetstream.StreamConfig) []string) error {
	stream, err := j.lookUpStream(ctx, name)
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		err = create()
	case err == nil:
		have := stream.CachedInfo().Config
		if found := problemsOf(have); len(found) > 0 {
			return fmt.Errorf("%w of the JetStream stream %s: %s", ErrSettings, name, strings.Join(found, "; "))
		}
		if have.Replicas < replicas {
			have.Replicas = replicas
			_, err = j.js.UpdateStream(ctx, have)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot use the JetStream stream %s: %w", name, withSettingHint(err))
	}
	return nil
}

func setMetadata(config *jetstream.StreamConfig, key, value string) {
	if config.Metadata == nil {
		config.Metadata = map[string]string{}
	}
	config.Metadata[key] = value
}
