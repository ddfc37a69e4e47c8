package spool

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/allot/allot/events"
)

const id = "joe/web/0"

var small = Limits{Each: 1 << 20, Ended: 4 << 20}

func open(t *testing.T, dir string) (s *Spool, interrupted []string) {
	t.Helper()
	s, err := Open(dir, small, slog.New(slog.DiscardHandler), func(markers []string) { interrupted = markers })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s, interrupted
}

// tagged marks each byte with its stream.
func tagged(stderr bool, data []byte) []byte {
	data = bytes.Clone(data)
	for i := range data {
		data[i] &= 0x7f
		if stderr {
			data[i] |= 0x80
		}
	}
	return data
}

func readAll(t *testing.T, s *Spool, follow bool) (output []byte, dropped int64) {
	for q := (events.OutputQuery{Allocation: id, Wait: follow}); ; {
		reply, more := s.Read(q)
		if body, _ := json.Marshal(reply); reply.Error != nil || len(body) > 512<<10 {
			t.Errorf("a reply of %d bytes, with the error %v", len(body), reply.Error)
			return output, dropped
		}
		for _, chunk := range reply.Chunks {
			output = append(output, tagged(chunk.Stderr, chunk.Data)...)
		}
		dropped += reply.Dropped
		if reply.Ended {
			return output, dropped
		}
		if reply.Next == q.Offset {
			<-more
		}
		q.Offset = reply.Next
	}
}

// writeRandom writes about 3 MiB, in a mix of tiny and huge pieces.
func writeRandom(e *Entry, seed uint64) (written []byte) {
	source := rand.NewChaCha8([32]byte{byte(seed)})
	random := rand.New(source)
	for len(written) < 3<<20 {
		most := []int{1, 100, 100 << 10}[random.IntN(3)]
		for range min(5000, 300<<10/most) {
			stderr, data := random.IntN(2) == 0, make([]byte, 1+random.IntN(most))
			_, _ = source.Read(data)
			e.Write(stderr, data)
			written = append(written, tagged(stderr, data)...)
		}
	}
	return written
}

func diskUse(t *testing.T, dir string) (size int64) {
	err := filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() && info.Name() != recordFile {
			size += info.Size()
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return size
}

func TestAFollowerMissesNothingAndTheLatestIsKept(t *testing.T) {
	for seed := range uint64(3) {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			s, _ := open(t, dir)
			e := s.Begin(id, 1, "marker")
			var want []byte
			go func() {
				want = writeRandom(e, seed)
				e.End(new(0))
			}()
			if got, dropped := readAll(t, s, true); dropped != 0 || !bytes.Equal(got, want) {
				t.Errorf("seed %d: the follower got %d bytes of %d, and missed %d", seed, len(got), len(want), dropped)
			}
			s.Close()
			s, _ = open(t, dir)
			if got, dropped := readAll(t, s, false); len(got) < 1<<19 || !bytes.Equal(got, want[dropped:]) {
				t.Errorf("seed %d: after a restart there are %d bytes of %d, and %d dropped", seed, len(got), len(want), dropped)
			}
			if size := diskUse(t, dir); size > small.Each {
				t.Errorf("seed %d: it takes %d bytes", seed, size)
			}
		})
	}
}

func TestAFollowerThatHasGoneHoldsNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := open(t, t.TempDir())
		e := s.Begin(id, 1, "marker")
		s.Read(events.OutputQuery{Allocation: id, Wait: true})
		want := writeRandom(e, 0)
		e.End(nil)
		if got, dropped := readAll(t, s, false); dropped == 0 || !bytes.Equal(got, want[dropped:]) {
			t.Errorf("got %d bytes of %d, and %d dropped", len(got), len(want), dropped)
		}
	})
}

func TestTheSlowestFollowerCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := open(t, t.TempDir())
		e := s.Begin(id, 1, "marker")
		slow := events.OutputQuery{Allocation: id, Wait: true, Follower: 1}
		s.Read(slow)
		go func() {
			writeRandom(e, 0)
			e.End(nil)
			for i := range 100 {
				s.Begin(events.AllocationID(fmt.Sprint("joe/later/", i)), 2, "").End(nil)
			}
		}()
		for {
			s.Read(events.OutputQuery{Allocation: id, Wait: true, Follower: 2, Offset: 1 << 40})
			synctest.Wait()
			reply, _ := s.Read(slow)
			if reply.Dropped > 0 || reply.Error != nil {
				t.Errorf("at %d, it missed %d (%v)", slow.Offset, reply.Dropped, reply.Error)
			}
			slow.Offset = reply.Next
			if reply.Ended || reply.Error != nil {
				return
			}
		}
	})
}

func TestTheOldestEndedGoFirst(t *testing.T) {
	dir := t.TempDir()
	s, _ := open(t, dir)
	s.Begin(id, 1, "runs on")
	const kept = 4 << 20 / minCharge
	name := func(i int) events.AllocationID { return events.AllocationID(fmt.Sprint("joe/many/", i)) }
	for i := range kept + 10 {
		s.Begin(name(i), 2, "").End(new(0))
	}
	for allocation, want := range map[events.AllocationID]bool{id: true, name(9): false, name(10): true} {
		if reply, _ := s.Read(events.OutputQuery{Allocation: allocation}); (reply.Error == nil) != want {
			t.Errorf("%s: want it kept: %v; got %v", allocation, want, reply.Error)
		}
	}
	if folders, _ := os.ReadDir(s.dir); len(folders) != kept+1 {
		t.Errorf("%d folders are left", len(folders))
	}
}

func TestWhatACrashLeaves(t *testing.T) {
	dir := t.TempDir()
	s, _ := open(t, dir)
	if _, err := Open(dir, small, nil, nil); !errors.Is(err, ErrInUse) {
		t.Errorf("opening it twice: %v", err)
	}
	s.Begin("joe/done/0", 5, "done").End(new(3))
	damaged := s.Begin("joe/damaged/0", 5, "damaged")
	e := s.Begin(id, 5, "cut short")
	e.Write(false, []byte("whole"))
	e.Write(false, []byte("torn"))
	foreign := filepath.Join(s.dir, "notes")
	if err := errors.Join(os.Truncate(e.last().path, e.size-1), os.Truncate(filepath.Join(damaged.dir, recordFile), 9), os.Mkdir(foreign, 0o700)); err != nil {
		t.Fatal(err)
	}
	s.Close()

	s, interrupted := open(t, dir)
	if !slices.Equal(interrupted, []string{"cut short"}) {
		t.Errorf("the interrupted are %q", interrupted)
	}
	if got, _ := readAll(t, s, false); string(got) != "whole" {
		t.Errorf("the output is %q", got)
	}
	for _, c := range []struct {
		allocation events.AllocationID
		started    events.Time
		exitCode   int
		completed  bool
	}{{"joe/done/0", 5, 3, true}, {"joe/done/0", 6, 0, false}, {id, 5, 0, false}, {"joe/damaged/0", 5, 0, false}} {
		view := events.AllocationView{Started: c.started}
		view.Allocation = c.allocation
		if exitCode, completed := s.ExitCode(view); exitCode != c.exitCode || completed != c.completed {
			t.Errorf("%+v: got %d, %v", c, exitCode, completed)
		}
	}
	if _, err := os.Stat(foreign); err != nil {
		t.Error(err)
	}
}

func TestOutputThatCannotBeWrittenIsCounted(t *testing.T) {
	s, _ := open(t, t.TempDir())
	e := s.Begin(id, 1, "marker")
	e.remove()
	e.Write(false, []byte("lost"))
	if err := os.Mkdir(e.dir, 0o700); err != nil {
		t.Fatal(err)
	}
	e.Write(false, []byte("kept"))
	e.End(new(0))
	if got, dropped := readAll(t, s, false); string(got) != "kept" || dropped != 4 {
		t.Errorf("got %q, and %d dropped", got, dropped)
	}
}
