// Package kv opens the Pebble stores that hold only what the logs can give
// again.
package kv

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Options returns those of a store, which its messages call by a name such as "checkpoints".
func Options(name string, logger *slog.Logger) *pebble.Options {
	return &pebble.Options{
		Logger: pebbleLog{name, logger},
		// By default Pebble ends the process. Here the read fails, and that is a cache miss.
		EventListener: &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}},
	}
}

// ErrDiskFull means that there is no room to open a store. What it holds is kept.
var ErrDiskFull = errors.New("the disk is full")

// Open opens a store in a folder that the caller has to itself, since one that cannot be opened is emptied.
// While the disk is full, writes to the store wait for room, or for [StopWaiting], and reads go on.
func Open(dir string, options *pebble.Options, logger *slog.Logger) (*pebble.DB, error) {
	db, err := open(dir, options, logger)
	if err == nil || errors.Is(err, ErrDiskFull) {
		return db, err
	}
	logger.Warn("discarding a store that cannot be opened", "folder", dir, "cause", err)
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	return open(dir, options, logger)
}

func open(dir string, options *pebble.Options, logger *slog.Logger) (*pebble.DB, error) {
	if !isAllowed(dir, 0) {
		return nil, ErrDiskFull
	}
	disk := &patientFS{FS: PrivateFS, dir: dir, logger: logger}
	options = options.Clone()
	options.FS = disk
	db, err := pebble.Open(dir, options)
	disk.opened.Store(true)
	if !disk.frozen.Load() && !vfs.IsNoSpaceError(err) {
		return db, err
	}
	if err == nil {
		_ = db.Close() // it has nothing to save
	}
	return nil, ErrDiskFull
}

type pebbleLog struct {
	name   string
	logger *slog.Logger
}

func (pebbleLog) Infof(string, ...any) {}

func (l pebbleLog) Errorf(format string, args ...any) {
	l.logger.Error(l.name + ": " + fmt.Sprintf(format, args...))
}

// Fatalf must not return.
func (l pebbleLog) Fatalf(format string, args ...any) {
	panic(l.name + ": " + fmt.Sprintf(format, args...))
}
