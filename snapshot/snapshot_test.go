package snapshot_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/snapshot"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// cluster returns an allocator with requests that run, wait and have ended, and a header for it.
func cluster(requests int) (snapshot.Header, *allocator.Allocator) {
	a := allocator.New()
	send := func(subject, body string, args ...any) {
		seq := a.Position().Seq + 1
		a.Step(events.Message{Seq: seq, Time: events.Time(1000 + seq), Subject: "allot.in." + subject, Data: fmt.Appendf(nil, body, args...)}.Decode())
	}
	send("config.root", `{"placement":"pack","queues":[{"name":"default","capacity":"40%%"},{"name":"ml","max":{"gpu":3}}]}`)
	send("heartbeat.n1", `{"resources":{"cpu":%d,"memory":"64Gi","gpu":4},"attributes":{"rack":"r1"}}`, requests)
	send("heartbeat.n2", `{"resources":{"cpu":1}}`)
	send("maintenance.root", `{"node":"n2","mode":"cordon"}`)
	send("request.ann", `{"id":"train","queue":"ml","count":8,"resources":{"gpu":0.5,"memory":"1Gi"},"payload":"run","max_wait":"1h",
		"constraints":[{"attribute":"rack","in":["r1"]}]}`)
	for i := range requests {
		send("request.joe", `{"id":"job%d","count":2,"priority":%d,"resources":{"cpu":1}}`, i, i%3)
	}
	send("cancel.joe", `{"request":"joe/job0"}`)
	at := a.Position()
	return snapshot.Header{
		Position: snapshot.Position{Input: at.Seq, InputHash: [32]byte{1}, N: at.N, Chain: [32]byte{2}, Shifts: []snapshot.Shift{{N: 3, By: 1}}},
		Origin:   snapshot.Origin{InputsCreated: 4, DecisionsCreated: 5, LastInput: [32]byte{6}},
	}, a
}

func encode(header snapshot.Header, image *state.Image) []byte {
	var out bytes.Buffer
	if err := snapshot.Write(&out, header, image); err != nil {
		panic(err)
	}
	return out.Bytes()
}

func decode(data []byte) (snapshot.Header, *state.Image, error) {
	c, err := snapshot.Read(bytes.NewReader(data))
	if err != nil {
		return snapshot.Header{}, nil, err
	}
	return c.Header, c.Image, nil
}

func asJSON(header snapshot.Header, a *allocator.Allocator) string {
	return string(must(json.Marshal([]any{header, a.Image()})))
}

func TestRoundTrip(t *testing.T) {
	header, a := cluster(3000)
	got, image, err := decode(encode(header, a.Image()))
	if err != nil {
		t.Fatal(err)
	}
	if asJSON(got, must(allocator.Restore(image))) != asJSON(header, a) {
		t.Error("what was read differs from what was written")
	}
}

// The first release wrote the fixture, and it is never rewritten. v1.json has the same
// content, to which later releases may only add keys.
func TestVersion1StillOpens(t *testing.T) {
	header, image, err := decode(must(os.ReadFile("testdata/v1.checkpoint")))
	if err != nil {
		t.Fatal(err)
	}
	var got, want any
	if err := errors.Join(
		json.Unmarshal([]byte(asJSON(header, must(allocator.Restore(image)))), &got),
		json.Unmarshal(must(os.ReadFile("testdata/v1.json")), &want),
	); err != nil {
		t.Fatal(err)
	}
	addedKeys := cmp.FilterPath(func(path cmp.Path) bool {
		key, isKey := path.Last().(cmp.MapIndex)
		if !isKey {
			return false
		}
		wanted, _ := key.Values()
		return !wanted.IsValid()
	}, cmp.Ignore())
	if diff := cmp.Diff(want, got, addedKeys); diff != "" {
		t.Error(diff)
	}
}

func TestVersion1IsWrittenBackAsItWas(t *testing.T) {
	stored := must(os.ReadFile("testdata/v1.checkpoint"))
	header, image, err := decode(stored)
	if err != nil || !bytes.Equal(encode(header, must(allocator.Restore(image)).Image()), stored) {
		t.Errorf("it has other bytes: %v", err)
	}
}

func TestAnyDamageIsNoticed(t *testing.T) {
	header, a := cluster(4)
	data := encode(header, a.Image())
	for i := range data {
		if _, _, err := decode(data[:i]); err == nil {
			t.Fatalf("the first %d of %d bytes were read as a checkpoint", i, len(data))
		}
		damaged := bytes.Clone(data)
		damaged[i] ^= 0x40
		if _, _, err := decode(damaged); err == nil {
			t.Fatalf("a flipped bit in byte %d went unnoticed", i)
		}
	}
}

func TestALaterVersionIsNamed(t *testing.T) {
	header, a := cluster(1)
	data := bytes.Replace(encode(header, a.Image()), []byte{'t', snapshot.Version}, []byte{'t', 7}, 1)
	if _, _, err := decode(data); !errors.Is(err, snapshot.ErrLaterVersion) || !strings.Contains(err.Error(), "version 7") {
		t.Errorf("got %v", err)
	}
}

func open(dir string) *snapshot.Store { return must(snapshot.Open(dir, slog.New(slog.DiscardHandler))) }

func everyOne(snapshot.Header) (bool, error) { return true, nil }

// storeOf saves checkpoints of clusters of some sizes, and returns their inputs.
func storeOf(t *testing.T, dir string, sizes ...int) (inputs []uint64) {
	store := open(dir)
	defer store.Close()
	for _, size := range sizes {
		header, a := cluster(size)
		if err := store.Save(header, a.Image()); err != nil {
			t.Fatal(err)
		}
		inputs = append(inputs, header.Position.Input)
	}
	return inputs
}

func TestStoreFindsTheNewestThatBelongs(t *testing.T) {
	dir := t.TempDir()
	saved := storeOf(t, dir, 5, 50, 8000)
	store := open(dir)
	defer store.Close()
	notTheLast := func(h snapshot.Header) (bool, error) { return h.Position.Input != saved[2], nil }
	for _, c := range []struct {
		limit, want uint64
		belongs     func(snapshot.Header) (bool, error)
	}{
		{math.MaxUint64, saved[2], everyOne},
		{saved[1], saved[1], everyOne},
		{saved[1] - 1, saved[0], everyOne},
		{saved[0] - 1, 0, everyOne},
		{math.MaxUint64, saved[1], notTheLast},
	} {
		a, at, err := store.Restore(c.limit, c.belongs)
		if err != nil || at.Input != c.want || a.Position().Seq != c.want {
			t.Errorf("at or before %d: got %d, want %d: %v", c.limit, at.Input, c.want, err)
		}
	}
	unknown := errors.New("the logs are out of reach")
	if _, _, err := store.Restore(saved[2], func(snapshot.Header) (bool, error) { return false, unknown }); !errors.Is(err, unknown) {
		t.Errorf("when it cannot be told whether a checkpoint belongs: %v", err)
	}
}

func TestADamagedStoreIsACacheMiss(t *testing.T) {
	clean, random := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	storeOf(t, clean, 5, 300)
	saved := storeOf(t, clean, 400) // reopening moves the first two into a table
	misses := 0
	for _, file := range must(os.ReadDir(clean)) {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(clean)); err != nil {
			t.Fatal(err)
		}
		data := must(os.ReadFile(filepath.Join(dir, file.Name())))
		for range len(data) / 50 {
			data[random.IntN(len(data))]++
		}
		if err := os.WriteFile(filepath.Join(dir, file.Name()), data, 0o600); err != nil {
			t.Fatal(err)
		}
		store := open(dir)
		a, at, err := store.Restore(math.MaxUint64, everyOne)
		if err != nil || a.Position().Seq != at.Input {
			t.Errorf("with %s damaged: at %d, %v", file.Name(), at.Input, err)
		}
		if at.Input != saved[0] {
			misses++
		}
		_ = store.Close()
	}
	if misses == 0 {
		t.Error("no damage reached the newest checkpoint")
	}
}

func BenchmarkAMillionObjects(b *testing.B) {
	header, a := cluster(500_000)
	store := open(b.TempDir())
	defer store.Close()
	b.Run("save", func(b *testing.B) {
		for b.Loop() {
			if err := store.Save(header, a.Image()); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("restore", func(b *testing.B) {
		for b.Loop() {
			if _, at, err := store.Restore(math.MaxUint64, everyOne); err != nil || at.Input == 0 {
				b.Fatal("no checkpoint was restored: ", err)
			}
		}
	})
}
