// Package kv opens the Pebble stores that hold only what the logs can give
// again. It is no promise to other programs.
package kv

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/cockroachdb/pebble/v2"
)

// Options returns those of a store, which its messages call by a name such as "checkpoints".
func Options(name string, logger *slog.Logger) *pebble.Options {
	return &pebble.Options{
		Logger: pebbleLog{name, logger},
		// By default Pebble ends the process. Here the read fails, and that is a cache miss.
		EventListener: &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}},
	}
}

// Open opens a store in a folder that the caller has to itself, since one that cannot be opened is emptied.
func Open(dir string, options *pebble.Options, logger *slog.Logger) (*pebble.DB, error) {
	db, err := pebble.Open(dir, options)
	if err == nil {
		return db, nil
	}
	logger.Warn("discarding a store that cannot be opened", "folder", dir, "cause", err)
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	return pebble.Open(dir, options)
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
