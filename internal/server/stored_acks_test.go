package server_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/retention"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
)

func withQueue(name string) *events.Config {
	return &events.Config{Queues: []events.Queue{{Name: "default"}, {Name: name}}}
}

func (s *served) wantQueue(name string) {
	s.t.Helper()
	if _, body := s.get("/api/v1/queues"); !strings.Contains(body, "root."+name) {
		s.t.Errorf("want the queue %s: %s", name, body)
	}
}

func pick[T any](random *rand.Rand, list ...T) T { return list[random.IntN(len(list))] }

// replySubjects lists the subjects on which a stored ack could do harm.
func (s *served) replySubjects(random *rand.Rand) []string {
	subjects := []string{
		"$KV.ALLOT_SERVE.config", "$KV.ALLOT_SERVE.*", "$KV.ALLOT_LEASE.lease", "$KV.ALLOT_LEASE.standby.x", "$KV.ALLOT_LEASE.>", "$KV.ALLOT_LEASE.*",
		"$O.ALLOT_CHECKPOINTS.C.x", "$O.ALLOT_CHECKPOINTS.M.x", "$O.ALLOT_CHECKPOINTS.M.*", "$O.ALLOT_CHECKPOINTS.M.>",
		"$JS.API.STREAM.PURGE.ALLOT_IN", "$JS.API.STREAM.DELETE.ALLOT_OUT", "$JS.ACK.ALLOT_IN.x.1.1.1.1.1", "$JS.FC.ALLOT_IN.x.y",
		"allot.in.config.serve", "allot.in.tick", "allot.in.heartbeat.n1", "allot.in.>", "allot.in.request.\xff\xfe",
		"allot.commit.cluster", "allot.commit.request.joe", "allot.commit.>", "allot.out.cluster", "allot.api.status.joe", "_INBOX.x.10.ok.1.0.$FI",
	}
	names := []string{fmt.Sprintf("input-%020d.n-1.at-%d.time-1.chain-%016d.forged", s.last-uint64(random.IntN(10)), s.status().Decisions.Last, 0)}
	for _, shared := range must(s.log.Checkpoints(s.t.Context())) {
		names = append(names, shared.Name)
	}
	for _, name := range names {
		subjects = append(subjects, "$O.ALLOT_CHECKPOINTS.M."+base64.URLEncoding.EncodeToString([]byte(name)))
	}
	return subjects
}

// sendOddMessages sends inputs and queries with odd headers and reply subjects.
func (s *served) sendOddMessages(raw *brokertest.Raw, random *rand.Rand) {
	for _, reply := range s.replySubjects(random) {
		sender, input := journaltest.RandomInput(random)
		subject := cluster.InputSubject(input.Kind(), sender)
		// The first message of a batch gets an empty ack.
		emptyAck := brokertest.Header(fmt.Sprint("Nats-Batch-Id: ", random.Int()), "Nats-Batch-Sequence: 1")
		raw.Send(subject, reply, pick(random, "", "", emptyAck, pick(random, brokertest.OddHeaders...)), events.Encode(input))
		raw.Send("allot.api.queues.joe", reply, pick(random, brokertest.OddHeaders...), nil)
		raw.Store(subject, pick(random, brokertest.OddHeaders...), pick(random, nil, events.Encode(input)))
	}
	s.send(journaltest.RandomInput(random))
}

func TestNoHeaderOrReplySubjectDoesHarm(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random, broker := rand.New(rand.NewPCG(seed, 0)), brokertest.Outside(t, "jetstream {}")
			first, _ := peer(t, broker.ClientURL(), "a", never)
			second, _ := peer(t, broker.ClientURL(), "b", never)
			first.Config, first.Retain, first.Archive = withQueue("file"), retention.Policy{Bytes: 512 << 10}, t.TempDir()
			a, b, raw := serve(t, first), serve(t, second), brokertest.Dial(t, broker.Addr().String())
			a.send("root", withQueue("applied"))
			applied := a.last
			for range 3 {
				eventually(t, "the logs are trimmed again", func() bool {
					a.sendOddMessages(raw, random)
					return a.status().Inputs.First > applied
				})
				applied = a.status().Inputs.First
			}
			a.settle()
			b.awaitRoster("a [b]")
			if _, metrics := b.get("/metrics"); !strings.Contains(metrics, "\nallot_takeovers_total 0\n") {
				t.Error("the standby has been active")
			}
			if status := a.status(); len(status.Active.Problems) > 0 {
				t.Errorf("the server has problems: %v", status.Active.Problems)
			}
			b.close()
			a.close()

			first.DataDir, first.Retain, first.Archive = t.TempDir(), retention.Policy{}, ""
			again := serve(t, first)
			again.wantQueue("applied")
			again.audit()
			for _, path := range []string{"/api/v1/decisions", "/api/v1/usage", fmt.Sprint("/api/v1/nodes?at=", again.status().Seq-1)} {
				if code, body := again.get(path); code != http.StatusOK {
					t.Errorf("%s: %d %s", path, code, body)
				}
			}
		})
	}
}

func TestEveryEmptyInputIsRejectedWhateverItsHeaders(t *testing.T) {
	t.Parallel()
	s := serve(t, optionsFor(t.TempDir()))
	raw, stored := brokertest.Dial(t, s.conn.ConnectedAddr()), map[uint64]string{}
	for _, header := range brokertest.OddHeaders {
		if seq := raw.Store("allot.in.request.joe", header, nil); seq != 0 {
			stored[seq], s.last = header, seq
		}
	}
	for _, d := range s.verify(0) {
		if d.Fact.Kind() == events.KindRejected {
			delete(stored, d.Cause)
		}
	}
	for _, header := range stored {
		t.Errorf("%.80q was not rejected", header)
	}
	s.audit()
}

func TestARestartKeepsAConfigAppliedUnderTheServersName(t *testing.T) {
	t.Parallel()
	options := optionsFor(t.TempDir())
	options.Config = withQueue("file")
	s := serve(t, options)
	s.send("serve", withQueue("applied"))
	s.settle()
	s.close()
	serve(t, options).wantQueue("applied")
}

// The bucket here has only its key, as when no server has pinned the value.
func TestARestartKeepsAnAppliedConfigWhateverTheBucketHolds(t *testing.T) {
	t.Parallel()
	options := optionsFor(t.TempDir())
	options.Config = withQueue("file")
	s := serve(t, options)
	s.send("root", withQueue("applied"))
	restartWith := func(value []byte) {
		t.Helper()
		js := must(jetstream.New(s.conn))
		must(0, js.DeleteKeyValue(t.Context(), "ALLOT_SERVE"))
		must(must(js.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "ALLOT_SERVE"})).Put(t.Context(), "config", value))
		s.close()
		s = serve(t, options)
	}
	sound := must(must(must(jetstream.New(s.conn)).KeyValue(t.Context(), "ALLOT_SERVE")).Get(t.Context(), "config")).Value()
	ack := []byte(`{"stream":"ALLOT_IN","seq":1234}`) // as long as a digest
	for _, value := range [][]byte{ack, make([]byte, len(sound))} {
		restartWith(value)
		s.wantQueue("applied")
	}

	options.Retain = retention.Policy{Bytes: 128 << 10}
	restartWith(sound)
	s.sendUntilTrimmed(s.status().Inputs.Last)
	for _, value := range [][]byte{ack, nil, sound} {
		restartWith(value)
		s.wantQueue("applied")
	}
	options.Config = withQueue("edited")
	restartWith(sound)
	s.wantQueue("edited")
}

// refusedHeader has the input log refuse a message, so that only the ack is stored.
var refusedHeader = brokertest.Header("Nats-Expected-Last-Sequence: 99999999")

func TestAcksInTheObjectStoreStopNoStartAndAreDeleted(t *testing.T) {
	t.Parallel()
	// A list of all their subjects would overflow the connection's buffer in the broker.
	broker := brokertest.Outside(t, "jetstream {}, max_pending: 1MB")
	options, _ := peer(t, broker.ClientURL(), "a", never)
	s := serve(t, options)
	s.send("", &events.Tick{Mark: true})
	eventually(t, "there is a checkpoint", func() bool { return s.status().Checkpoints == 1 })
	store := must(must(jetstream.New(brokertest.Connect(t, broker.ClientURL()))).Stream(t.Context(), "OBJ_ALLOT_CHECKPOINTS"))
	stored := func() uint64 { return must(store.Info(t.Context())).State.Msgs }
	sound := stored()
	s.close()

	const acks = 600
	raw := brokertest.Dial(t, broker.Addr().String())
	for i := range acks {
		raw.Send("allot.in.request.joe", fmt.Sprintf("$O.ALLOT_CHECKPOINTS.%c.%03500d", "MMC"[i%3], i), refusedHeader, nil)
		raw.Store("allot.in.request.joe", refusedHeader, nil)
	}
	eventually(t, "the acks are stored", func() bool { return stored() == sound+acks })
	options.DataDir = t.TempDir()
	s = serve(t, options)
	eventually(t, "the acks are deleted", func() bool { return stored() == sound })
	if s.checkpoint.Load() == 0 || s.status().Checkpoints != 1 {
		t.Error("the checkpoint is lost")
	}
}
