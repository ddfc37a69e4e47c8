package journal

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	readAheadMessages = 8192
	readAheadBytes    = 4 << 20
	pullExpiry        = 30 * time.Second
	consumerHeartbeat = time.Second
	// Besides its messages, a pull brings a heartbeat each second and a last status.
	statusSlots = 2 * int(pullExpiry/consumerHeartbeat)
)

// The headers of a status message, and the statuses that a reader expects.
const (
	statusHeader       = "Status"
	descriptionHeader  = "Description"
	pendingBytesHeader = "Nats-Pending-Bytes"

	statusHeartbeat = "100"
	statusExpired   = "408"
)

// pullRequest asks a consumer for messages, until either limit is reached.
type pullRequest struct {
	Messages  int           `json:"batch"`
	Bytes     int           `json:"max_bytes"`
	Expires   time.Duration `json:"expires"`
	Heartbeat time.Duration `json:"idle_heartbeat"`
}

// puller receives a consumer's messages, with one pull request outstanding at a time.
//
// The library's iterator mistakes a stored message with a Status header and no body for a status from the broker,
// and drops it. A puller looks at the reply subject instead: only a delivery has one, and no sender can choose it.
type puller struct {
	conn           *nats.Conn
	subject, inbox string
	sub            *nats.Subscription
	arrived        chan *nats.Msg
	// limits are the same for every pull, and left is what the current pull may still bring.
	limits, left pullRequest
	// pulls numbers the reply subjects, since a pull's last status may come after the next pull has begun.
	pulls int
	// heard counts all that has arrived, heartbeats too.
	heard atomic.Uint64
}

func (j *Journal) newPuller(consumer *jetstream.ConsumerInfo) (*puller, error) {
	conn := j.js.Conn()
	limits := pullRequest{
		Messages: min(readAheadMessages, cmp.Or(consumer.Config.MaxRequestBatch, readAheadMessages)),
		// A message over this limit would never be delivered.
		Bytes:   max(readAheadBytes, 2*int(conn.MaxPayload())),
		Expires: pullExpiry, Heartbeat: consumerHeartbeat,
	}
	p := &puller{
		conn: conn, subject: j.apiSubject("CONSUMER.MSG.NEXT." + consumer.Stream + "." + consumer.Name), inbox: conn.NewInbox(),
		arrived: make(chan *nats.Msg, limits.Messages+statusSlots), limits: limits,
	}
	var err error
	p.sub, err = conn.ChanSubscribe(p.inbox+".*", p.arrived)
	return p, err
}

// next returns the consumer's next delivery.
func (p *puller) next(ctx context.Context) (*nats.Msg, error) {
	for ctx.Err() == nil {
		if p.left.Messages <= 0 || p.left.Bytes <= 0 {
			if err := p.pull(); err != nil {
				return nil, err
			}
		}
		select {
		case <-ctx.Done():
		case msg := <-p.arrived:
			p.heard.Add(1)
			if msg.Reply != "" {
				p.left.Messages--
				p.left.Bytes -= msg.Size()
				return msg, nil
			}
			if err := p.noteStatus(msg); err != nil {
				return nil, err
			}
		}
	}
	return nil, context.Cause(ctx)
}

func (p *puller) pull() error {
	p.pulls++
	p.left = p.limits
	request, _ := json.Marshal(p.limits) // numbers cannot fail
	return p.conn.PublishRequest(p.subject, p.replySubject(), request)
}

func (p *puller) replySubject() string { return p.inbox + "." + strconv.Itoa(p.pulls) }

// noteStatus handles a status message, and returns an error if the consumer must be replaced.
func (p *puller) noteStatus(msg *nats.Msg) error {
	switch status := msg.Header.Get(statusHeader); {
	case msg.Subject != p.replySubject() || status == statusHeartbeat:
	case status == statusExpired || msg.Header.Get(pendingBytesHeader) != "":
		p.left = pullRequest{}
	default:
		return fmt.Errorf("the consumer answers %s %s", status, msg.Header.Get(descriptionHeader))
	}
	return nil
}
