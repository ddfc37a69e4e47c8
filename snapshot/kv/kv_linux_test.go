package kv_test

import (
	"bytes"
	"errors"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/allot/allot/snapshot/kv"
	"github.com/allot/allot/test/disktest"
)

// The values exceed a memtable, so that writing them needs new logs, tables and manifest entries.
const values, valueBytes = 48, 256 << 10

func value(i byte) []byte {
	v := make([]byte, valueBytes)
	_, _ = rand.NewChaCha8([32]byte{i}).Read(v)
	return v
}

// signal is a log writer that signals when a line is written.
type signal chan struct{}

func (s signal) Write(line []byte) (int, error) {
	select {
	case s <- struct{}{}:
	default:
	}
	return len(line), nil
}

func open(dir string, warned signal) (*pebble.DB, error) {
	logger := slog.New(slog.NewTextHandler(warned, nil))
	return kv.Open(filepath.Join(dir, "store"), kv.Options("test", logger), logger)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantValues(t *testing.T, db *pebble.DB, count byte) {
	t.Helper()
	for i := range count {
		got, closer, err := db.Get([]byte{i})
		check(t, err)
		if !bytes.Equal(got, value(i)) {
			t.Errorf("value %d has changed", i)
		}
		check(t, closer.Close())
	}
}

// stall returns a store that holds value 0, while a goroutine that writes the other values waits for disk space.
func stall(t *testing.T, disk *disktest.Disk) (db *pebble.DB, written <-chan error) {
	warned, done := make(signal, 1), make(chan error, 1)
	db, err := open(disk.Dir, warned)
	check(t, err)
	check(t, db.Set([]byte{0}, value(0), pebble.Sync))
	disk.Fill(0)
	go func() {
		var err error
		for i := byte(1); i < values; i++ {
			err = errors.Join(err, db.Set([]byte{i}, value(i), pebble.Sync))
		}
		done <- err
	}()
	<-warned
	return db, done
}

func TestWritesWaitForSpace(t *testing.T) {
	disktest.Run(t, 96<<20, func(disk *disktest.Disk) {
		db, written := stall(t, disk)
		wantValues(t, db, 1)
		disk.Free()
		check(t, <-written)
		check(t, db.Close())
		db, err := open(disk.Dir, nil)
		check(t, err)
		wantValues(t, db, values)
		check(t, db.Close())
	})
}

func TestClosingAndOpeningOnAFullDiskKeepWhatWasSaved(t *testing.T) {
	disktest.Run(t, 96<<20, func(disk *disktest.Disk) {
		db, written := stall(t, disk)
		undo := kv.StopWaiting(disk.Dir)
		check(t, <-written)
		check(t, db.Close())
		undo()
		if _, err := open(disk.Dir, nil); !errors.Is(err, kv.ErrDiskFull) {
			t.Fatalf("opening on a full disk gave %v", err)
		}
		disk.Free()
		db, err := open(disk.Dir, nil)
		check(t, err)
		wantValues(t, db, 1)
		check(t, db.Close())
	})
}
