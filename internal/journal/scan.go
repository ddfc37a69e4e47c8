package journal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// One request of a scan brings about this much at most.
	scanMessages, scanBytes = 1024, 512 << 10
	// Allot and the broker together put fewer headers than this on a message.
	maxHeaders = 16
)

// search selects the messages on a subject pattern, in a range of a stream.
type search struct {
	stream, subject string
	after, through  uint64
	// expected is how many the caller is likely to read, or 0 for all.
	expected int
}

// scan yields a search's messages in order, perhaps with some past its end, and stops at an error. It
// may skip a message with headers that Allot never writes. It leaves no consumer on the broker.
func (j *Journal) scan(ctx context.Context, s search) iter.Seq2[*jetstream.RawStreamMsg, error] {
	return func(yield func(*jetstream.RawStreamMsg, error) bool) {
		for count := cmp.Or(s.expected, scanMessages); s.after < s.through; count = min(2*count, scanMessages) {
			found, reached, err := j.batchFromReplica(ctx, s, count)
			if err == nil && reached == s.after {
				found, reached, err = j.nextFromLeader(ctx, s)
			}
			if err != nil {
				yield(nil, fmt.Errorf("cannot read the stream %s: %w", s.stream, err))
				return
			}
			for _, message := range found {
				if !yield(message, nil) {
					return
				}
			}
			s.after = reached
		}
	}
}

// nextFromLeader asks the leader for the next message, after a replica that may be behind has reported none.
func (j *Journal) nextFromLeader(ctx context.Context, s search) (found []*jetstream.RawStreamMsg, reached uint64, err error) {
	if s.stream == j.name(DecisionLog) {
		// Check the high-water mark: a server that wakes from a pause briefly answers as the leader.
		if _, err := j.logStream(ctx, DecisionLog); err != nil {
			return nil, 0, err
		}
	}
	switch message, err := j.getFromLeader(ctx, s.stream, getRequest{Seq: s.after + 1, Subject: s.subject}); {
	case errors.Is(err, jetstream.ErrMsgNotFound):
		return nil, s.through, nil
	case err != nil:
		return nil, 0, err
	default:
		return []*jetstream.RawStreamMsg{message}, message.Sequence, nil
	}
}

type batchRequest struct {
	getRequest
	Messages int `json:"batch"`
	Bytes    int `json:"max_bytes"`
}

// batchFromReplica makes a direct get, and returns the last sequence that it covered.
//
// The broker puts each message's sequence in a header beside the sender's own, and ends the batch with
// a status header. The library's reader is not used because a sender could forge either.
func (j *Journal) batchFromReplica(ctx context.Context, s search, count int) (found []*jetstream.RawStreamMsg, reached uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, arrived := j.js.Conn(), make(chan *nats.Msg, count+1)
	sub, err := conn.ChanSubscribe(conn.NewInbox(), arrived)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only if the connection is closed

	request, _ := json.Marshal(batchRequest{getRequest{s.after + 1, s.subject}, count, scanBytes}) // numbers and a string cannot fail
	if err := conn.PublishRequest(j.apiSubject("DIRECT.GET."+s.stream), sub.Subject, request); err != nil {
		return nil, 0, err
	}
	for {
		select {
		case <-ctx.Done():
			return nil, 0, ctx.Err()
		case msg := <-arrived:
			switch {
			case !hasPlainHeaders(msg):
			case msg.Header.Get(jetstream.SequenceHeader) != "":
				found = append(found, directMessage(msg))
			default:
				last, _ := strconv.ParseUint(msg.Header.Get(jetstream.LastSequenceHeader), 10, 64)
				return found, max(s.after, last), nil
			}
		}
	}
}

// hasPlainHeaders reports whether the headers that the broker added can be told from the sender's. They cannot if a
// name is there twice, or if the library stopped reading before the end, as it does at a blank or malformed line.
func hasPlainHeaders(msg *nats.Msg) bool {
	read := len("NATS/1.0\r\n\r\n")
	for name, values := range msg.Header {
		if len(values) != 1 {
			return false
		}
		read += len(name) + len(": ") + len(values[0]) + len("\r\n")
	}
	return len(msg.Header) <= maxHeaders && msg.Size() <= len(msg.Subject)+read+len(msg.Data)
}

func directMessage(msg *nats.Msg) *jetstream.RawStreamMsg {
	// The broker wrote both.
	seq, _ := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
	stored, _ := time.Parse(time.RFC3339Nano, msg.Header.Get(jetstream.TimeStampHeaer))
	return &jetstream.RawStreamMsg{Subject: msg.Header.Get(jetstream.SubjectHeader), Sequence: seq, Header: msg.Header, Data: msg.Data, Time: stored}
}
