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

// getRequest asks for the message at Seq or, if Subject is set, the first one on that subject at or after Seq.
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

// jsonSubject decodes each byte that was not UTF-8 as 0xFF, so that the subject hashes the same as when a
// consumer delivers it. The broker's JSON writes such a byte as the escape \ufffd, and a real U+FFFD unescaped.
type jsonSubject string

// A space can stand in for the escape, since no subject contains one.
var escapesToSpaces = strings.NewReplacer(`\\`, `\\`, `\ufffd`, " ")

func (s *jsonSubject) UnmarshalJSON(data []byte) error {
	var spaced string
	err := json.Unmarshal([]byte(escapesToSpaces.Replace(string(data))), &spaced)
	*s = jsonSubject(strings.ReplaceAll(spaced, " ", "\xff"))
	return err
}

// getMessage returns one message of a log. Through a leaf node it tries a consumer first, because the leader's
// JSON reply is a third larger than the message, and a leaf node drops its link at a reply over max_payload.
func (j *Journal) getMessage(ctx context.Context, which Stream, log Extent, seq uint64) (*jetstream.RawStreamMsg, error) {
	if j.viaLeafNode() && !j.getsOnly && seq > 0 && log.contains(seq) {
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

// getFromLeader fetches one message. Only the stream's leader answers, so [jetstream.ErrMsgNotFound] can be
// trusted. Malformed headers are dropped, as a consumer drops them, where the library's own call would fail.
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

// eachOnSubject yields the messages on a subject pattern, from after a sequence to about the stream's
// end, and stops at an error. It asks the leader, if there is one, for each in turn. [Journal.scan]
// would wait behind the stream's pending writes, and make the broker match every subject for each batch.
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
