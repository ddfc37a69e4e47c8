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
