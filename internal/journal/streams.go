package journal

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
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

// ErrSettings means that a broker or a stream has settings that could lose data, or that a log cannot work with.
var ErrSettings = errors.New("refusing the settings")

// problems collects everything that is wrong with some settings, so that the operator gets it all in one error.
type problems []string

func (p *problems) add(wrong bool, format string, args ...any) {
	if wrong {
		*p = append(*p, fmt.Sprintf(format, args...))
	}
}

// dataLossRisks lists the settings by which any stream would lose what it has acknowledged.
func dataLossRisks(have jetstream.StreamConfig) (p problems) {
	p.add(have.Storage != jetstream.FileStorage, "its storage is memory, which a restart empties, and must be file")
	p.add(have.PersistMode == jetstream.AsyncPersistMode, "its persist_mode is async, which acknowledges what is not yet on disk")
	p.add(have.Retention != jetstream.LimitsPolicy, "its retention is %s, which deletes messages once they are read, and must be limits", have.Retention)
	p.add(have.MaxAge > 0, "its max_age is %v, which deletes messages that no checkpoint covers, and must be 0 (--retain trims safely)", have.MaxAge)
	dropsOld := have.Discard == jetstream.DiscardOld
	p.add(dropsOld && have.MaxBytes > 0, "its discard policy is old, which deletes messages at max_bytes, and must be new")
	p.add(dropsOld && have.MaxMsgs > 0, "its discard policy is old, which deletes messages at max_msgs, and must be new")
	p.add(have.MaxMsgsPerSubject > 0, "it has max_msgs_per_subject, which deletes or refuses the messages of a busy sender")
	p.add(have.AllowMsgTTL, "it has allow_msg_ttl, which lets a sender make a message expire")
	return p
}

// incompatibilities lists the settings that a log cannot work with.
func incompatibilities(have, want jetstream.StreamConfig) (p problems) {
	p.add(!slices.Equal(have.Subjects, want.Subjects), "its subjects are %v, and must be %v", have.Subjects, want.Subjects)
	p.add(!reflect.DeepEqual(have.SubjectTransform, want.SubjectTransform), "its subject_transform is not the one that Allot sets")
	p.add(want.RePublish != nil && !reflect.DeepEqual(have.RePublish, want.RePublish), "its republish is not the one that Allot sets")
	p.add(!have.AllowAtomicPublish, "it must have allow_atomic, which takes nats-server 2.12 or later")
	p.add(want.AllowDirect && !have.AllowDirect, "it must have allow_direct")
	p.add(have.NoAck, "it has no_ack, so no sender could tell what is stored")
	p.add(have.Sealed, "it is sealed")
	p.add(have.AllowMsgCounter, "it has allow_msg_counter, which refuses any other message")
	p.add(have.MaxConsumers > 0 && have.MaxConsumers < minConsumers, "its max_consumers is %d, and must be %d or more", have.MaxConsumers, minConsumers)
	// Only the decision log needs this. An oversized input affects just its sender.
	p.add(want.RePublish != nil && limitsSize(have), "its max_msg_size is %d bytes, which not every decision fits, and must be 1MB or more", have.MaxMsgSize)
	return p
}

func storeProblems(have jetstream.StreamConfig) []string {
	p := dataLossRisks(have)
	p.add(limitsSize(have), "its max_msg_size is %d bytes, and must be 1MB or more", have.MaxMsgSize)
	return p
}

func limitsSize(have jetstream.StreamConfig) bool {
	return have.MaxMsgSize > 0 && have.MaxMsgSize < minPayload
}
