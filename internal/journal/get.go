package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// getRequest names a sequence or, with a subject, the first message on that subject from there on.
type getRequest struct {
	Seq     uint64 `json:"seq"`
	Subject string `json:"next_by_subj,omitempty"`
}

type getReply struct {
	Error   *jetstream.APIError `json:"error"`
	Message struct {
		Subject jsonSubject `json:"subject"`
		Seq     uint64      `json:"seq"`
		Header  []byte      `json:"hdrs"`
		Data    []byte      `json:"data"`
		Time    time.Time   `json:"time"`
	} `json:"message"`
}

// jsonSubject is a subject that has 0xFF for each byte that was not UTF-8, so that it is hashed as a consumer's copy is.
// The broker's JSON has an escape for each such byte, and none for a true U+FFFD.
type jsonSubject string

// No subject has a space.
var escapesToSpaces = strings.NewReplacer(`\\`, `\\`, `\ufffd`, " ")

func (s *jsonSubject) UnmarshalJSON(data []byte) error {
	var spaced string
	err := json.Unmarshal([]byte(escapesToSpaces.Replace(string(data))), &spaced)
	*s = jsonSubject(strings.ReplaceAll(spaced, " ", "\xff"))
	return err
}

// getMessage returns one message of a log. A leaf node drops its link at a reply over max_payload, and the
// leader's JSON is a third larger than the message. So across a link, a consumer is tried first.
func (j *Journal) getMessage(ctx context.Context, which Stream, log Extent, seq uint64) (*jetstream.RawStreamMsg, error) {
	if j.viaLeafNode() && seq > 0 && log.contains(seq) {
		if c, err := j.openConsumer(ctx, which, seq-1, firstWait); err == nil {
			c.messages.limits.Messages = 1
			message, err := c.next(seq - 1)
			c.stop(nil)
			c.delete()
			if err == nil && message.Sequence == seq {
				return message, nil
			}
		}
	}
	return j.getFromLeader(ctx, j.name(which), getRequest{Seq: seq})
}

// getFromLeader fetches one message, or returns [jetstream.ErrMsgNotFound]. Only a stream's leader answers, so that can be believed.
// The library's call fails on a message whose headers are malformed. Here it has none, as when a consumer delivers it.
func (j *Journal) getFromLeader(ctx context.Context, stream string, request getRequest) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	body, _ := json.Marshal(request) // a number and a string cannot fail
	answer, err := j.js.Conn().RequestWithContext(ctx, j.apiSubject("STREAM.MSG.GET."+stream), body)
	if err != nil {
		return nil, err
	}
	var reply getReply
	switch err := json.Unmarshal(answer.Data, &reply); {
	case err != nil:
		return nil, fmt.Errorf("the broker's answer about %s: %w", stream, err)
	case reply.Error != nil && reply.Error.ErrorCode == jetstream.JSErrCodeMessageNotFound:
		return nil, jetstream.ErrMsgNotFound
	case reply.Error != nil:
		return nil, reply.Error
	}
	m := reply.Message
	header, _ := nats.DecodeHeadersMsg(m.Header)
	return &jetstream.RawStreamMsg{Subject: string(m.Subject), Sequence: m.Seq, Header: header, Data: m.Data, Time: m.Time}, nil
}

// eachOnSubject yields the messages on a subject, which may have wildcards, from after a sequence to where the stream ended or just past that.
// An error is the last thing that it yields. It asks the leader, if there is one, for each in turn.
// A scan would wait behind all that the stream has yet to store, and have the broker match every subject for each batch.
func (j *Journal) eachOnSubject(ctx context.Context, stream jetstream.Stream, subject string, after uint64) iter.Seq2[*jetstream.RawStreamMsg, error] {
	info := stream.CachedInfo()
	next := func(after uint64) (*jetstream.RawStreamMsg, error) {
		if isLeaderless(info) {
			return stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(subject))
		}
		return j.getFromLeader(ctx, info.Config.Name, getRequest{Seq: after + 1, Subject: subject})
	}
	return func(yield func(*jetstream.RawStreamMsg, error) bool) {
		for after < info.State.LastSeq {
			message, err := next(after)
			if errors.Is(err, jetstream.ErrMsgNotFound) || !yield(message, err) || err != nil {
				return
			}
			after = message.Sequence
		}
	}
}
