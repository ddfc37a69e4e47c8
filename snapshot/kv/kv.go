// Package kv opens Pebble stores that are caches of the logs. Such a store is private to its
// Unix user, survives a full disk, and is discarded if it cannot be opened.
package kv

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Options returns the options for a store. Log messages call the store by name, such as "checkpoints".
func Options(name string, logger *slog.Logger) *pebble.Options {
	return &pebble.Options{
		Logger: pebbleLog{name, logger},
		// By default Pebble ends the process on corruption. With this listener the read fails instead, like a cache miss.
		EventListener: &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}},
	}
}

// ErrDiskFull means that there is no disk space to open a store. The store's data is kept.
var ErrDiskFull = errors.New("the disk is full")

// Open opens the store in dir. If the store cannot be opened, Open deletes dir and starts again, so dir must
// hold nothing else. While the disk is full, reads continue, and writes wait for space or for [StopWaiting].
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
	disk := &waitingFS{FS: PrivateFS, dir: dir, logger: logger}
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
