package repair_test

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/server/broker"
	"github.com/allot/allot/internal/server/filestore"
	"github.com/allot/allot/internal/server/repair"
	"github.com/allot/allot/test/journaltest"
)

func must[T any](value T, err error) T { return journaltest.Must(value, err) }

const inputLog, messages = "ALLOT_IN", 60

func start(t *testing.T, dir string) (js jetstream.JetStream, stop func(), err error) {
	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	b, err := broker.Start(nil, dir, "127.0.0.1:0", logger, repair.New(dir, logger, func(error) {}))
	if err != nil {
		return nil, nil, err
	}
	conn := must(b.Connect())
	return must(jetstream.New(conn)), func() { conn.Close(); b.Close() }, nil
}

// longLog returns a data folder with more blocks than a start checks. The first record's length has a flipped bit.
func longLog(t *testing.T) (dir string, first filestore.Block, sound []byte) {
	dir = t.TempDir()
	js, stop, err := start(t, dir)
	must(0, err)
	// A stream that is made small keeps its small blocks.
	config := jetstream.StreamConfig{Name: inputLog, Subjects: []string{"in"}, MaxBytes: 1000}
	must(js.CreateStream(t.Context(), config))
	config.MaxBytes = -1
	must(js.UpdateStream(t.Context(), config))
	for range messages {
		must(js.Publish(t.Context(), "in", make([]byte, 10_000)))
	}
	stop()
	first = must(filestore.Open(dir, inputLog).Blocks())[0]
	sound = must(os.ReadFile(first.Path()))
	damaged := bytes.Clone(sound)
	damaged[2] ^= 1
	must(0, os.WriteFile(first.Path(), damaged, 0o600))
	return dir, first, sound
}

// This also checks that NATS still logs the warning that it is about to truncate a block.
func TestAnOldBlockIsMendedBeforeARunningBrokerCutsIt(t *testing.T) {
	dir, first, sound := longLog(t)
	js, stop, err := start(t, dir)
	must(0, err)
	defer stop()
	stream := must(js.Stream(t.Context(), inputLog))
	for seq := range uint64(messages) {
		if _, err := stream.GetMsg(t.Context(), seq+1); err != nil {
			t.Errorf("message %d: %v", seq+1, err)
		}
	}
	if !bytes.Equal(must(os.ReadFile(first.Path())), sound) || repair.Reminder(dir) == nil {
		t.Error("the block is not mended, or has no copy")
	}
}

func TestEveryBlockIsCheckedAfterAnUncleanStop(t *testing.T) {
	dir, first, sound := longLog(t)
	must(0, first.Stream.DropIndex())
	if _, _, err := start(t, dir); !errors.Is(err, journal.ErrDamaged) || len(must(os.ReadFile(first.Path()))) != len(sound) {
		t.Errorf("got %v", err)
	}
}
