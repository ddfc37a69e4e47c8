package audit_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
)

const acknowledgement = `{"stream":"ALLOT_IN","seq":1}`

// streams is a real broker with some inputs. The test fills its decision stream.
type streams struct {
	*journal.Journal
	t      testing.TB
	conn   *nats.Conn
	js     jetstream.JetStream
	honest history
}

func newStreams(t testing.TB, inputs []events.Message) *streams {
	conn := brokertest.Start(t)
	s := &streams{Journal: must(journal.Create(t.Context(), conn, cluster, 0, "")), t: t, conn: conn, js: must(jetstream.New(conn))}
	for _, m := range inputs {
		must(s.js.Publish(t.Context(), m.Subject, m.Data))
	}
	s.honest = s.decided()
	return s
}

// decided decides the inputs as the broker stamped them.
func (s *streams) decided() history {
	var stored []events.Message
	for m, err := range s.Inputs(s.t.Context(), journal.Position{}) {
		stored = append(stored, must(m, err))
	}
	return decide(stored)
}

func newSmallStreams(t *testing.T) *streams {
	stray := events.Message{Subject: "allot.in.stray", Data: []byte(acknowledgement)}
	return newStreams(t, slices.Insert(smallHistory().inputs, 1, stray))
}

func records(decisions []journal.Stored) (all []journal.Record) {
	for _, s := range decisions {
		m := events.Message{Subject: cluster.DecisionSubject(s.Decision.Fact.Topic()), Data: s.Decision.Encode()}
		all = append(all, journal.Record{Message: m, Chain: s.Chain.String(), Rules: strconv.Itoa(s.Rules)})
	}
	return all
}

// holding recreates the decision stream with exactly these messages.
func (s *streams) holding(messages []journal.Record) audit.Logs {
	ctx := s.t.Context()
	// NATS removes a stream's files in the background. On a busy machine, a stream that is deleted again meanwhile can come back.
	for empty := false; !empty; {
		must(0, s.js.DeleteStream(ctx, cluster.DecisionStream()))
		empty = must(must(journal.Create(ctx, s.conn, cluster, 0, "")).End(ctx, journal.DecisionLog)).Seq == 0
	}
	for stored := 0; stored < len(messages); {
		stored += must(s.Append(ctx, uint64(stored), messages[stored:]))
	}
	return s.logs()
}

func (s *streams) logs() audit.Logs { return must(audit.Streams(s.t.Context(), s)) }

func TestForeignMessagesAreSkipped(t *testing.T) {
	s := newSmallStreams(t)
	for _, h := range []history{s.honest, s.honest.underOtherRules(len(s.honest.decisions))} {
		var messages []journal.Record
		lookalikes := 0
		for i, genuine := range records(h.decisions) {
			stray := journal.Record{Message: events.Message{Subject: genuine.Subject, Data: []byte(acknowledgement)}}
			messages = append(messages, stray, journal.Record{Message: genuine.Message})
			for _, cause := range []uint64{1, h.decisions[i].Decision.Cause, 1 << 40} {
				forged := h.decisions[i]
				forged.Decision.Cause, forged.Decision.Fact = cause, &events.Duplicate{User: "eve"}
				messages = append(messages, records([]journal.Stored{forged})...)
			}
			messages, lookalikes = append(messages, genuine, genuine, stray), lookalikes+4
		}
		got := pass(t, s.holding(messages), new(h.head()))
		if got.Foreign != uint64(len(messages)-len(h.decisions)) || got.Lookalikes != uint64(lookalikes) || got.FirstLookalike != 3 || got.Undecided != 0 {
			t.Errorf("got %+v", got)
		}
	}
}

func TestTamperedStreamsFail(t *testing.T) {
	s := newSmallStreams(t)
	for name, tamper := range tamperings {
		for i := range len(s.honest.decisions) - 1 {
			t.Log(name, i)
			h := s.honest.clone()
			// A copy of a decision without its headers is foreign, and every reader skips it.
			h.decisions = tamper(h.decisions, i)
			if name != "added" {
				fail(t, s.holding(records(h.decisions)), nil, "")
			}
			fail(t, s.holding(records(h.renumbered().decisions)), nil, "")
		}
	}
	h := s.honest.clone()
	h.inputs[2].Time++
	fail(t, s.holding(records(h.sealed().decisions)), nil, "one of inputs 3 to 5 was changed")
}

func TestTamperedLastDecisionIsNotForeign(t *testing.T) {
	s := newSmallStreams(t)
	for name, tamper := range map[string]func(*journal.Record){
		"text":       func(r *journal.Record) { r.Data[len(r.Data)-1] ^= 1 },
		"subject":    func(r *journal.Record) { r.Subject += "x" },
		"rules":      func(r *journal.Record) { r.Rules = strconv.Itoa(otherRules) },
		"chain":      func(r *journal.Record) { r.Chain = s.honest.decisions[0].Chain.String() },
		"no headers": func(r *journal.Record) { r.Chain, r.Rules = "", "" },
		"no body":    func(r *journal.Record) { r.Data = []byte("gone") },
		"lower n":    func(r *journal.Record) { r.Data[3]-- },
		"higher n":   func(r *journal.Record) { r.Data[3]++ },
		"cause":      func(r *journal.Record) { r.Data[10] += 50 },
	} {
		messages := records(s.honest.decisions)
		tamper(&messages[len(messages)-1])
		t.Log(name)
		if d := fail(t, s.holding(messages), nil, ""); d.Recorded == "" {
			t.Errorf("%s: got %+v", name, d)
		}
	}
	added := s.honest.decisions[len(s.honest.decisions)-1]
	added.Decision.N++
	added.Decision.Cause++
	fail(t, s.holding(records(append(s.honest.clone().decisions, added))), nil, "no input calls for")
}

func TestUndecidedInputsAreReported(t *testing.T) {
	s := newSmallStreams(t)
	for count, next := range s.honest.decisions {
		got := pass(t, s.holding(records(s.honest.decisions[:count])), nil)
		if got.Head.N != uint64(count) || got.Decided+1 != next.Decision.Cause || got.Decided+got.Undecided != uint64(len(s.honest.inputs)) {
			t.Errorf("with %d decisions: got %+v", count, got)
		}
		fail(t, s.logs(), new(s.honest.head()), "cut")
	}
}

func TestDeletedMessagesFail(t *testing.T) {
	s := newSmallStreams(t)
	remove := func(stream string, seq int) {
		s.holding(records(s.honest.decisions))
		must(0, must(s.js.Stream(t.Context(), stream)).DeleteMsg(t.Context(), uint64(seq)))
		logs, err := audit.Streams(t.Context(), s)
		if err == nil {
			_, err = audit.Run(t.Context(), logs, nil)
		}
		if !errors.Is(err, journal.ErrDamaged) {
			t.Errorf("without message %d of %s: got %v", seq, stream, err)
		}
	}
	for i := range s.honest.decisions {
		remove(cluster.DecisionStream(), i+1)
	}
	remove(cluster.InputStream(), 3)
}

func TestBusyServerPasses(t *testing.T) {
	s := newStreams(t, nil)
	running := must(server.Start(t.Context(), server.Options{
		DataDir: t.TempDir(), HTTP: "127.0.0.1:0",
		Connect: func(options ...nats.Option) (*nats.Conn, error) {
			return nats.Connect(s.conn.ConnectedUrl(), options...)
		},
	}))
	defer running.Close()
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	defer func() { stop(); <-done }()
	go func() {
		defer close(done)
		for random := rand.New(rand.NewPCG(1, 0)); ctx.Err() == nil; {
			sender, body := journaltest.RandomInput(random)
			_, _ = s.Send(ctx, sender, body) // the test ends by cancelling it
			if random.IntN(20) == 0 {
				_, _ = s.js.Publish(ctx, fmt.Sprint(cluster, ".commit.request.joe"), []byte(acknowledgement))
			}
		}
	}()
	for report := (audit.Report{}); report.Head.N < 1500 || report.Foreign == 0; {
		report = pass(t, s.logs(), &report.Head)
	}
}
