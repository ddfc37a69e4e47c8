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
	// Past these, what is refused gets no answer.
	maxUnanswered, maxUnansweredBytes = 1 << 15, 64 << 20
)

// Refusal turns messages away before any stream or subscriber gets them.
type Refusal struct {
	// Subjects is a pattern, and Except are patterns within it that are let through.
	Subjects string
	Except   []string
	// Reply is sent to those who asked for one.
	Reply []byte
	// Seen, if it is set, is told the subject of each.
	Seen func(subject string)
}

// Refuse replaces the refusals in force. They are held in memory and change
// no stream, so they work on a full disk and a crash leaves none behind.
func (b *Broker) Refuse(refusals ...Refusal) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.gate
	if old.conn != nil {
		// What was diverted a moment ago still gets its answer.
		defer func() { _ = old.conn.Drain() }()
	}
	b.gate = gate{refusals: refusals}
	err := b.gate.answer(b.server, b.login)
	// The order of the mappings matters, and removing one changes it. So all go before the new ones come.
	for _, r := range old.refusals {
		for _, pattern := range append([]string{r.Subjects}, r.Except...) {
			b.server.GlobalAccount().RemoveMapping(pattern)
		}
	}
	return errors.Join(err, b.gate.divert(b.server))
}

// Queued counts the messages that have come for a stream, and are yet to be stored.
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

// gate maps what is refused to other subjects, and answers it there.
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
	// A flood that outruns the answers is dropped, which is no news.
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

// withRefusalSubjects lets a user hear a refusal, since NATS checks permissions on the subject that
// a message is mapped to. It also keeps the user from reading what others were refused.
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
