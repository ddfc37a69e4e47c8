package server_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/archive"
	"github.com/allot/allot/internal/journal/retention"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/test/brokertest"
	"github.com/allot/allot/test/journaltest"
)

// sendUntilTrimmed sends inputs until the logs have been trimmed past one.
func (s *served) sendUntilTrimmed(past uint64) {
	seed := past << 16
	eventually(s.t, fmt.Sprint("the logs are trimmed past input ", past), func() bool {
		seed++
		s.sendRandom(seed, 10)
		return s.status().Inputs.First > past
	})
}

func (s *served) audit() {
	must(audit.Run(s.t.Context(), must(audit.Streams(s.t.Context(), s.log)), nil))
}

func (s *served) changeInputLog(change func(*jetstream.StreamConfig)) {
	js := must(jetstream.New(s.conn))
	config := must(js.Stream(s.t.Context(), cluster.InputStream())).CachedInfo().Config
	change(&config)
	must(js.UpdateStream(s.t.Context(), config))
}

// sameAnswers compares two servers at a moment.
func sameAnswers(t *testing.T, a, b *served, at uint64) {
	t.Helper()
	for _, query := range []string{"queues", "nodes", "requests"} {
		path := fmt.Sprintf("/api/v1/%s?at=%d", query, at)
		_, want := a.get(path)
		if code, got := b.get(path); code != http.StatusOK || got != want {
			t.Errorf("%s: one server says %d %s\nand the other %s", path, code, got, want)
		}
	}
}

func TestTrimmedLogsServeANewMachineAndTheArchiveHasTheRest(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t).ConnectedUrl()
	options, _ := peer(t, url, "a", never)
	options.Retain, options.Archive = retention.Policy{Bytes: 512 << 10}, t.TempDir()
	s := serve(t, options)
	s.sendUntilTrimmed(1)
	s.sendUntilTrimmed(s.status().Inputs.First)
	if s.status().Inputs.Limit == 0 {
		t.Error("nothing bounds a backlog")
	}
	last := s.last
	s.close()

	options.Retain, options.Archive = retention.Policy{}, ""
	old := serve(t, options)
	eventually(t, "the limit has gone with --retain", func() bool { return old.status().Inputs.Limit == 0 })
	fresh, _ := peer(t, url, "b", never)
	s = serve(t, fresh)
	first := s.status().Inputs.First
	for _, at := range []uint64{first, (first + last) / 2, last} {
		sameAnswers(t, old, s, at)
	}
	if code, body := s.get(fmt.Sprint("/api/v1/nodes?at=", first-1)); code != http.StatusGone {
		t.Errorf("a moment that is trimmed: %d %s", code, body)
	}
	old.close()
	s.sendRandom(1, 50)
	s.settle()
	s.audit()
}

func TestTheArchiveEndsWhereTheLogsBegin(t *testing.T) {
	t.Parallel()
	options := optionsFor(t.TempDir())
	options.Retain, options.Archive = retention.Policy{Age: events.Duration(time.Second)}, filepath.Join(t.TempDir(), "archive")
	s := serve(t, options)
	s.sendUntilTrimmed(1)

	// A folder that cannot be written to stops the trimming, and nothing else.
	must(0, errors.Join(os.Rename(options.Archive, options.Archive+".away"), os.WriteFile(options.Archive, nil, 0o600)))
	eventually(t, "the failure shows", func() bool {
		s.sendRandom(s.last, 5)
		active := s.status().Active
		return active != nil && strings.Contains(fmt.Sprint(active.Problems), "archive")
	})
	stuck := s.status().Inputs.First
	must(0, errors.Join(os.Remove(options.Archive), os.Rename(options.Archive+".away", options.Archive)))
	s.sendUntilTrimmed(stuck)
	s.close()

	dir := options.Archive
	options.Retain, options.Archive = retention.Policy{}, ""
	opening := must(serve(t, options).log.Opening(t.Context())).Position
	inputs, decisions, err := archive.Files(dir)
	must(0, err)
	report := must(audit.Run(t.Context(), audit.Files(inputs, decisions), &audit.Head{N: opening.N, Chain: opening.Chain}))
	if report.Decided < opening.Input {
		t.Errorf("the logs open after input %d, and the archive has %d", opening.Input, report.Decided)
	}
}

func TestAStandbyLeapsWhatWasTrimmedWhileItWasCutOff(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t).ConnectedUrl()
	first, _ := peer(t, url, "a", never)
	second, cutOff := peer(t, url, "b", never)
	first.Retain = retention.Policy{Age: events.Duration(time.Second)}
	a, b := serve(t, first), serve(t, second)
	cutOff.Store(true)
	// A reader has already asked for a few megabytes, and those arrive even though it can no longer send.
	bulky := journaltest.Request("bulky", 1)
	bulky.Payload = strings.Repeat("x", 200<<10)
	for range 30 {
		a.send("joe", bulky)
	}
	a.sendUntilTrimmed(a.last + 1)
	a.close()
	cutOff.Store(false)
	b.awaitRoster("b []")
	b.sendRandom(1, 50)
	b.settle()
	b.audit()
	if b.checkpoint.Load() == 0 {
		t.Error("the standby did not need a checkpoint")
	}
}

func TestAFullInputLogRefusesUntilItIsTrimmed(t *testing.T) {
	t.Parallel()
	options := optionsFor(t.TempDir())
	s := serve(t, options)
	s.changeInputLog(func(config *jetstream.StreamConfig) { config.MaxBytes = 32 << 10 })
	s.send("n1", journaltest.Node(1))
	beat := func() error {
		_, err := s.log.Send(t.Context(), "n1", &events.Heartbeat{})
		return err
	}
	eventually(t, "the log is full, and says so", func() bool {
		for beat() == nil {
		}
		code, body := s.get("/readyz")
		return code == http.StatusServiceUnavailable && strings.Contains(body, "full")
	})
	if status := s.status(); status.Inputs.First != 1 || !status.Inputs.Full {
		t.Errorf("a full log: %+v", status.Inputs)
	}
	s.close()

	options.Retain = retention.Policy{Bytes: 1 << 30}
	s = serve(t, options)
	eventually(t, "there is room again", func() bool { return beat() == nil })
	s.sendRandom(1, 20)
	s.settle()
	s.audit()
	if s.status().Inputs.Limit != 32<<10 {
		t.Errorf("the operator's limit is now %d", s.status().Inputs.Limit)
	}
}

// damage removes the chunks of a shared checkpoint.
func (s *served) damage(c journal.SharedCheckpoint) {
	ctx, js := s.t.Context(), must(jetstream.New(s.conn))
	object := must(must(js.ObjectStore(ctx, "ALLOT_CHECKPOINTS")).GetInfo(ctx, c.Name))
	must(0, must(js.Stream(ctx, journal.CheckpointStream(cluster))).Purge(ctx, jetstream.WithPurgeSubject("$O.ALLOT_CHECKPOINTS.C."+object.NUID)))
}

func TestDamagedCheckpointsAreNeverReliedOn(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t).ConnectedUrl()
	options, _ := peer(t, url, "a", never)
	fill(t, options, 1)
	fill(t, options, 2)
	s := serve(t, options)
	damaged := must(s.log.Checkpoints(t.Context()))
	for _, c := range damaged {
		s.damage(c)
	}
	s.close()

	options.Retain = retention.Policy{Age: events.Duration(time.Millisecond)}
	s = serve(t, options)
	s.sendUntilTrimmed(1)
	s.close()
	options.Retain = retention.Policy{}
	s = serve(t, options)
	// A damaged checkpoint stays if it is at exactly the input that the logs open with.
	kept := slices.DeleteFunc(must(s.log.Usable(t.Context())), func(c journal.SharedCheckpoint) bool { return slices.Contains(damaged, c) })
	if len(damaged) != 2 || len(kept) < 2 {
		t.Fatalf("%d checkpoints were damaged, and %d are kept", len(damaged), len(kept))
	}
	// One sound checkpoint is enough for a new machine, and with none it must not start.
	for _, c := range kept[1:] {
		s.damage(c)
	}
	s.close()
	fresh, _ := peer(t, url, "b", never)
	s = serve(t, fresh)
	s.audit()
	s.close()
	s.conn = brokertest.Connect(t, url)
	s.log = must(journal.Open(t.Context(), s.conn, cluster, ""))
	for _, c := range must(s.log.Usable(t.Context())) {
		s.damage(c)
	}
	fresh, _ = peer(t, url, "c", never)
	if _, err := server.Start(t.Context(), fresh); !errors.Is(err, journal.ErrDamaged) || !strings.Contains(err.Error(), "backup") {
		t.Errorf("with no sound checkpoint: %v", err)
	}
}

func TestLogsThatCannotBeTrimmedAreRefused(t *testing.T) {
	t.Parallel()
	conn := brokertest.Start(t)
	must(journal.Create(t.Context(), conn, cluster, 0, ""))
	js := must(jetstream.New(conn))
	config := must(js.Stream(t.Context(), cluster.InputStream())).CachedInfo().Config
	config.DenyPurge = true
	must(0, js.DeleteStream(t.Context(), config.Name))
	must(js.CreateStream(t.Context(), config))
	options, _ := peer(t, conn.ConnectedUrl(), "a", never)
	serve(t, options).close()
	options.Retain = retention.Policy{Bytes: 1 << 30}
	if _, err := server.Start(t.Context(), options); !errors.Is(err, journal.ErrSettings) || !strings.Contains(err.Error(), "deny_purge") {
		t.Errorf("got %v", err)
	}
}
