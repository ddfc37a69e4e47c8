package journal

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

// ErrSettings means that a broker or a stream has settings that could lose data, or that a log cannot work with.
var ErrSettings = errors.New("refusing the settings")

// objections gathers what is wrong with a stream, so that an operator learns all of it at once.
type objections []string

func (o *objections) add(wrong bool, format string, args ...any) {
	if wrong {
		*o = append(*o, fmt.Sprintf(format, args...))
	}
}

// risks lists the settings by which any stream would lose what it has acknowledged.
func risks(have jetstream.StreamConfig) []string {
	var o objections
	o.add(have.Storage != jetstream.FileStorage, "its storage is memory, which a restart empties, and must be file")
	o.add(have.PersistMode == jetstream.AsyncPersistMode, "its persist_mode is async, which acknowledges what is not yet on disk")
	o.add(have.Retention != jetstream.LimitsPolicy, "its retention is %s, which deletes messages once they are read, and must be limits", have.Retention)
	o.add(have.MaxAge > 0, "its max_age is %v, which deletes messages that no checkpoint covers, and must be 0 (--retain trims safely)", have.MaxAge)
	dropsOld := have.Discard == jetstream.DiscardOld
	o.add(dropsOld && have.MaxBytes > 0, "its discard policy is old, which deletes messages at max_bytes, and must be new")
	o.add(dropsOld && have.MaxMsgs > 0, "its discard policy is old, which deletes messages at max_msgs, and must be new")
	o.add(have.MaxMsgsPerSubject > 0, "it has max_msgs_per_subject, which deletes or refuses the messages of a busy sender")
	o.add(have.AllowMsgTTL, "it has allow_msg_ttl, which lets a sender make a message expire")
	return o
}

// logRisks adds those that matter to a log, which strangers write to and which may have no gap.
func logRisks(have jetstream.StreamConfig) []string {
	o := objections(risks(have))
	o.add(have.AllowRollup, "it has allow_rollup_hdrs, which lets a sender delete the whole log")
	return o
}

// faults lists the settings that a log cannot work with.
func faults(have, want jetstream.StreamConfig) []string {
	var o objections
	o.add(!slices.Equal(have.Subjects, want.Subjects), "its subjects are %v, and must be %v", have.Subjects, want.Subjects)
	o.add(!reflect.DeepEqual(have.SubjectTransform, want.SubjectTransform), "its subject_transform is not the one that Allot sets")
	o.add(want.RePublish != nil && !reflect.DeepEqual(have.RePublish, want.RePublish), "its republish is not the one that Allot sets")
	o.add(!have.AllowAtomicPublish, "it must have allow_atomic, which takes nats-server 2.12 or later")
	o.add(want.AllowDirect && !have.AllowDirect, "it must have allow_direct")
	o.add(have.NoAck, "it has no_ack, so no sender could tell what is stored")
	o.add(have.Sealed, "it is sealed")
	o.add(have.AllowMsgCounter, "it has allow_msg_counter, which refuses any other message")
	o.add(have.MaxConsumers > 0 && have.MaxConsumers < leastConsumers, "its max_consumers is %d, and must be %d or more", have.MaxConsumers, leastConsumers)
	// An input that is refused for its size is only that sender's trouble.
	o.add(want.RePublish != nil && limitsSize(have), "its max_msg_size is %d bytes, which not every decision fits, and must be 1MB or more", have.MaxMsgSize)
	return o
}

// storeFaults lists what is wrong with the object store.
func storeFaults(have jetstream.StreamConfig) []string {
	o := objections(risks(have))
	o.add(limitsSize(have), "its max_msg_size is %d bytes, and must be 1MB or more", have.MaxMsgSize)
	return o
}

func limitsSize(have jetstream.StreamConfig) bool {
	return have.MaxMsgSize > 0 && have.MaxMsgSize < leastPayload
}
