package journal

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// logConfig keeps every message: a stream that an operator limits refuses new ones when it is full.
func logConfig(name, description, subjects string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:               name,
		Description:        description,
		Subjects:           []string{subjects},
		Storage:            jetstream.FileStorage,
		Discard:            jetstream.DiscardNew,
		AllowAtomicPublish: true,
		// The least allowed. Message ids are stream-wide, so one sender's could suppress another's input.
		Duplicates: 100 * time.Millisecond,
	}
}

func (j *Journal) inputConfig() jetstream.StreamConfig {
	return logConfig(j.cluster.InputStream(), "Allot's inputs", string(j.cluster)+".in.>")
}

// decisionConfig takes decisions on one set of subjects and republishes them on
// another once they are stored, so that no subscriber sees what the fence refused.
func (j *Journal) decisionConfig() jetstream.StreamConfig {
	commit, out := j.commitSubject(">"), j.cluster.DecisionSubject(">")
	config := logConfig(j.cluster.DecisionStream(), "Allot's decisions", commit)
	config.SubjectTransform = &jetstream.SubjectTransformConfig{Source: commit, Destination: out}
	config.RePublish = &jetstream.RePublish{Source: out, Destination: out}
	config.AllowDirect = true
	return config
}

func (j *Journal) commitSubject(topic string) string { return string(j.cluster) + ".commit." + topic }

// checkConfig compares the settings that the logs cannot work without.
func checkConfig(have, want jetstream.StreamConfig) error {
	switch {
	case !slices.Equal(have.Subjects, want.Subjects):
		return fmt.Errorf("its subjects are %v, and must be %v", have.Subjects, want.Subjects)
	case !reflect.DeepEqual(have.SubjectTransform, want.SubjectTransform):
		return errors.New("its subject_transform is not the one that Allot sets")
	case want.RePublish != nil && !reflect.DeepEqual(have.RePublish, want.RePublish):
		return errors.New("its republish is not the one that Allot sets")
	case !have.AllowAtomicPublish:
		return errors.New("it must have allow_atomic, which takes nats-server 2.12 or later")
	case want.AllowDirect && !have.AllowDirect:
		return errors.New("it must have allow_direct")
	}
	return nil
}
