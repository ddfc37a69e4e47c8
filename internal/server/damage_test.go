package server_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/server/broker"
	"github.com/allot/allot/internal/server/filestore"
	"github.com/allot/allot/internal/server/repair"
	"github.com/allot/allot/test/journaltest"
)

// flipBit damages the first file of one of the embedded broker's streams.
func flipBit(dir, stream string, place func(size int) int) {
	path := filepath.Join(dir, "jetstream", "$G", "streams", stream, "msgs", "1.blk")
	block := must(os.ReadFile(path))
	block[place(len(block))] ^= 1
	must(0, os.WriteFile(path, block, 0o600))
}

func TestACorruptSharedCheckpointIsPassedOver(t *testing.T) {
	t.Parallel()
	options := optionsFor(t.TempDir())
	fill(t, options, 1)
	flipBit(options.DataDir, journal.CheckpointStream(cluster), func(size int) int { return size / 2 })
	must(0, os.RemoveAll(filepath.Join(options.DataDir, "checkpoints")))
	s := serve(t, options)
	s.audit()
	if s.checkpoint.Load() != 0 {
		t.Errorf("it started from the checkpoint at input %d", s.checkpoint.Load())
	}
}

// written is a data folder whose server has stopped.
type written struct {
	dir string
	// last is the last input that the test sent.
	last uint64
}

func write(t *testing.T) written {
	options := optionsFor(t.TempDir())
	s := serve(t, options)
	s.sendRandom(1, 20)
	s.send("joe", journaltest.Request("last", 1))
	s.settle()
	s.close()
	return written{options.DataDir, s.last}
}

// clone copies the folder. To imitate an unclean stop it leaves out the indexes, so that NATS reads every block.
func (w written) clone(t *testing.T, unclean bool) server.Options {
	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS(w.dir)))
	for _, stream := range must(filestore.Streams(dir)) {
		if unclean {
			must(0, stream.DropIndex())
		}
	}
	return optionsFor(dir)
}

// damage changes one record of a stream's first block, and returns the changed block. A negative index counts from the end.
func damage(dir, stream string, record int, change func([]byte)) *filestore.Contents {
	block := must(must(filestore.Open(dir, stream).Blocks())[0].Read(nil))
	parts := slices.Collect(block.Parts())
	change(parts[(record+len(parts))%len(parts)].Record)
	must(0, os.WriteFile(block.Path(), block.Data, 0o600))
	return block
}

func wantRefusal(t *testing.T, options server.Options, block *filestore.Contents) {
	t.Helper()
	started, err := server.Start(t.Context(), options)
	if err == nil {
		_ = started.Close()
	}
	if !errors.Is(err, journal.ErrDamaged) || !strings.Contains(err.Error(), block.Stream.Dir) || !strings.Contains(err.Error(), "allot repair") {
		t.Fatalf("got %v", err)
	}
	if !bytes.Equal(must(os.ReadFile(block.Path())), block.Data) {
		t.Fatal("the damaged file has changed")
	}
}

func wantCopy(t *testing.T, dir string, block *filestore.Contents) {
	t.Helper()
	copies := must(filepath.Glob(filepath.Join(dir, repair.CopiesDir, "*")))
	if !slices.ContainsFunc(copies, func(path string) bool { return bytes.Equal(must(os.ReadFile(path)), block.Data) }) {
		t.Errorf("none of %v is the damaged file", copies)
	}
}

var noLog = slog.New(slog.DiscardHandler)

func TestAFlippedBitStopsTheStartUntilItIsRepaired(t *testing.T) {
	t.Parallel()
	w := write(t)
	fields := map[string]func(r []byte){
		"length":           func(r []byte) { r[2] ^= 1 },
		"sequence":         func(r []byte) { r[4] ^= 1 },
		"subject's length": func(r []byte) { r[20] ^= 2 },
		"body":             func(r []byte) { r[len(r)-9] ^= 1 },
	}
	headers := func(r []byte) { r[22+int(r[20])] ^= 1 }
	for _, stream := range []string{cluster.InputStream(), cluster.DecisionStream()} {
		if stream == cluster.DecisionStream() {
			fields["headers' length"] = headers
		}
		for i, field := range slices.Sorted(maps.Keys(fields)) {
			for j, record := range []int{0, 10, -1} {
				t.Run(fmt.Sprint(stream, "/", field, "/", record), func(t *testing.T) {
					options := w.clone(t, (i+j)%2 == 0)
					if record == -1 && stream == cluster.InputStream() {
						record = int(w.last) - 1 // a tick may follow, with no decision to show its subject
					}
					block := damage(options.DataDir, stream, record, fields[field])
					wantRefusal(t, options, block)
					if outcome := must(server.Repair(options.DataDir, false, noLog)); outcome.Restored != 1 {
						t.Errorf("got %+v", outcome)
					}
					wantCopy(t, options.DataDir, block)
					if original := strings.Replace(block.Path(), options.DataDir, w.dir, 1); !bytes.Equal(must(os.ReadFile(block.Path())), must(os.ReadFile(original))) {
						t.Error("the file is not as it was")
					}
				})
			}
		}
	}
}

func TestALossIsAcceptedOnlyWhenAskedAndTheLogsThenAgree(t *testing.T) {
	t.Parallel()
	w := write(t)
	for _, stream := range []string{cluster.InputStream(), cluster.DecisionStream()} {
		for i, record := range []int{0, 10, -1} {
			t.Run(fmt.Sprint(stream, "/", record), func(t *testing.T) {
				options := w.clone(t, i == 1)
				block := damage(options.DataDir, stream, record, func(r []byte) { r[len(r)-9] ^= 0xff })
				if outcome, err := server.Repair(options.DataDir, false, noLog); !errors.Is(err, repair.ErrLoss) || len(outcome.Losses) != 1 {
					t.Fatalf("got %+v, %v", outcome, err)
				}
				wantRefusal(t, options, block)
				must(server.Repair(options.DataDir, true, noLog))
				wantCopy(t, options.DataDir, block)

				s := serve(t, options)
				s.send("joe", journaltest.Request("after", 1))
				accepted := map[events.RequestID]bool{}
				for _, d := range s.verify(0) {
					if fact, is := d.Fact.(*events.Accepted); is {
						accepted[fact.Request] = true
					}
				}
				if lostLast := stream == cluster.InputStream() && record == -1; !accepted["joe/after"] || !accepted["joe/last"] && !lostLast {
					t.Errorf("accepted only %v", accepted)
				}
				s.audit()
			})
		}
	}
}

func TestALostEndIsNoTornWrite(t *testing.T) {
	t.Parallel()
	w := write(t)
	t.Run("decided inputs", func(t *testing.T) {
		options := w.clone(t, true)
		block := damage(options.DataDir, cluster.InputStream(), 0, func([]byte) {})
		block.Data = block.Data[:len(block.Data)/2]
		must(0, block.Replace(block.Data))
		wantRefusal(t, options, block)
		must(server.Repair(options.DataDir, true, noLog))
		serve(t, options).audit()
	})
	t.Run("a clean stop", func(t *testing.T) {
		options := w.clone(t, false)
		wantRefusal(t, options, damage(options.DataDir, cluster.DecisionStream(), -1, func(r []byte) { clear(r[:40]) }))
	})
}

func TestDamageBeforeTheCheckpointIsMendedAtStart(t *testing.T) {
	t.Parallel()
	w := written{dir: t.TempDir()}
	w.last = fill(t, optionsFor(w.dir), 1)
	for _, mask := range []byte{1, 0xff} {
		options := w.clone(t, true)
		block := damage(options.DataDir, cluster.InputStream(), 10, func(r []byte) { r[len(r)-9] ^= mask })
		s := serve(t, options)
		s.send("joe", journaltest.Request("after", 1))
		s.settle()
		wantCopy(t, options.DataDir, block)
		if problems := s.status().Active.Problems; s.last <= w.last || !strings.Contains(fmt.Sprint(problems), repair.CopiesDir) {
			t.Errorf("input %d follows %d, and the problems are %q", s.last, w.last, problems)
		}
		if inputs := must(must(jetstream.New(s.conn)).Stream(t.Context(), cluster.InputStream())); mask == 1 {
			s.audit()
		} else if deleted := inputs.CachedInfo().State.NumDeleted; deleted != 1 {
			t.Errorf("%d inputs are gone", deleted)
		}
	}
}

func TestNeitherATornWriteNorAnOddInputIsDamage(t *testing.T) {
	t.Parallel()
	options := optionsFor(t.TempDir())
	s := serve(t, options)
	// This is a request from jo, as it would look after a bit flipped in its subject's length.
	s.last = must(must(jetstream.New(s.conn)).Publish(t.Context(), "allot.in.request.j", []byte(`o{"id":"a","resources":{"cpu":1}}`))).Sequence
	s.settle()
	s.close()
	for _, stream := range []string{cluster.InputStream(), cluster.DecisionStream()} {
		block := must(must(filestore.Open(options.DataDir, stream).Blocks())[0].Read(nil))
		must(0, os.WriteFile(block.Path(), append(block.Data, block.Data[:35]...), 0o600))
	}
	s = serve(t, options)
	s.send("joe", journaltest.Request("after", 1))
	s.verify(0)
	if err := repair.Reminder(options.DataDir); err != nil {
		t.Error(err)
	}
}

func TestAnUndecidedInputThatMayBeMisframedIsCopied(t *testing.T) {
	t.Parallel()
	options := write(t).clone(t, false)
	embedded := must(broker.Start(nil, options.DataDir, freePort, noLog))
	conn := must(embedded.Connect())
	must(must(journal.Open(t.Context(), conn, cluster, "")).Send(t.Context(), "joe", journaltest.Request("undecided", 1)))
	conn.Close()
	embedded.Close()
	block := damage(options.DataDir, cluster.InputStream(), -1, func(r []byte) { r[20] ^= 2 })
	if problems := serve(t, options).status().Active.Problems; !strings.Contains(fmt.Sprint(problems), repair.CopiesDir) {
		t.Errorf("the problems are %q", problems)
	}
	wantCopy(t, options.DataDir, block)
}
