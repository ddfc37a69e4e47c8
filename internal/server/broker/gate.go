package broker

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	// divertedPrefix goes before the subject of a message that is refused.
	divertedPrefix = "$ALLOT.refused."
	// A longer reply subject could pass the limit on a protocol line, which closes the connection.
	maxReplySubjectBytes = 1024
	// Past these limits, refused messages get no reply.
	maxUnanswered, maxUnansweredBytes = 1 << 15, 64 << 20
)

// Refusal turns messages away before any stream or subscriber gets them.
type Refusal struct {
	// Subjects is a pattern, and Except are patterns within it that are let through.
	Subjects string
	Except   []string
	// Reply is sent for each refused message that has a reply subject.
	Reply []byte
	// Seen, if set, is called with the subject of each refused message.
	Seen func(subject string)
}

// Refuse replaces the refusals in force. They live only in memory, so they work on a full disk, and a crash leaves none behind.
func (b *Broker) Refuse(refusals ...Refusal) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.gate
	if old.conn != nil {
		// Drain, so that messages already diverted still get their reply.
		defer func() { _ = old.conn.Drain() }()
	}
	b.gate = gate{refusals: refusals}
	err := b.gate.answer(b.server, b.login)
	// Removing a mapping reorders the rest, and order matters. So remove all the old ones before adding the new.
	for _, r := range old.refusals {
		for _, pattern := range append([]string{r.Subjects}, r.Except...) {
			b.server.GlobalAccount().RemoveMapping(pattern)
		}
	}
	return errors.Join(err, b.gate.divert(b.server))
}

// Queued counts the messages that a stream has received and not yet stored.
func (b *Broker) Queued(stream string) (count int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, queue := range *b.server.Ipqueuesz(&server.IpqueueszOptions{Filter: "stream '" + stream + "' messages"}) {
		count += queue.Pending + queue.InProgress
	}
	return count
}

// HasSubscriber reports whether a message on a subject would reach anyone.
func (b *Broker) HasSubscriber(subject string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.server.GlobalAccount().SubscriptionInterest(subject)
}

// gate implements refusals: it maps the refused subjects to others, and replies to the messages there.
type gate struct {
	refusals []Refusal
	conn     *nats.Conn
}

func (g *gate) divert(s *server.Server) error {
	var errs []error
	for _, r := range g.refusals {
		// The first mapping that matches is the one that counts.
		for _, pattern := range r.Except {
			errs = append(errs, s.GlobalAccount().AddMapping(pattern, pattern))
		}
		errs = append(errs, s.GlobalAccount().AddMapping(r.Subjects, divertedPrefix+r.Subjects))
	}
	return errors.Join(errs...)
}

func (g *gate) answer(s *server.Server, login []nats.Option) (err error) {
	if len(g.refusals) == 0 || !s.Running() {
		return nil
	}
	// A flood that outruns the replies is dropped. That is expected, and not logged.
	quiet := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	g.conn, err = nats.Connect(s.Addr().String(), append([]nats.Option{nats.InProcessServer(s), nats.NoReconnect(), quiet}, login...)...)
	if err != nil {
		return fmt.Errorf("cannot answer what is refused: %w", err)
	}
	for _, r := range g.refusals {
		sub, err := g.conn.QueueSubscribe(divertedPrefix+r.Subjects, "gate", func(msg *nats.Msg) {
			if r.Seen != nil {
				r.Seen(strings.TrimPrefix(msg.Subject, divertedPrefix))
			}
			// Permissions do not cover reply subjects, and this connection may publish anywhere.
			if strings.HasPrefix(msg.Reply, nats.InboxPrefix) && len(msg.Reply) <= maxReplySubjectBytes {
				_ = msg.Respond(r.Reply) // a sender that hears nothing tries again
			}
		})
		if err == nil {
			err = sub.SetPendingLimits(maxUnanswered, maxUnansweredBytes)
		}
		if err != nil {
			return err
		}
	}
	return g.conn.Flush()
}

func (g *gate) close() {
	if g.conn != nil {
		g.conn.Close()
	}
	g.conn = nil
}

// withRefusalSubjects lets a user publish on the diverted subjects, since NATS checks permissions
// after mapping. It also denies subscribing to them, which would show other users' refused messages.
func withRefusalSubjects(p *server.Permissions) *server.Permissions {
	if p == nil {
		return nil
	}
	p = new(*p)
	if p.Publish != nil && len(p.Publish.Allow) > 0 {
		p.Publish = &server.SubjectPermission{Allow: append(slices.Clone(p.Publish.Allow), divertedPrefix+">"), Deny: p.Publish.Deny}
	}
	if p.Subscribe != nil {
		p.Subscribe = &server.SubjectPermission{Allow: p.Subscribe.Allow, Deny: append(slices.Clone(p.Subscribe.Deny), divertedPrefix+">")}
	}
	return p
}
