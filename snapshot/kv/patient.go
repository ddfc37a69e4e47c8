package kv

import (
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const retryPause = 100 * time.Millisecond

// closing has the folders whose stores wait for room no longer.
var closing sync.Map

// StopWaiting lets the stores under a folder be closed on a full disk, until undo is called.
// One that finds no room drops all its writes from then on, and is left as a crash would leave it.
func StopWaiting(folder string) (undo func()) {
	folder = filepath.Clean(folder)
	closing.Store(folder, nil)
	return func() { closing.Delete(folder) }
}

// rations has the folders whose stores must leave room for others.
var rations sync.Map

// Ration has the stores under a folder take the disk for full whenever allows refuses them some bytes, until undo is called.
func Ration(folder string, allows func(bytes int) bool) (undo func()) {
	folder = filepath.Clean(folder)
	rations.Store(folder, allows)
	return func() { rations.Delete(folder) }
}

// enclosing returns the entry of a folder, or of the nearest above it that has one.
func enclosing(folders *sync.Map, dir string) (entry any, found bool) {
	if entry, found = folders.Load(filepath.Clean(dir)); found || filepath.Dir(dir) == dir {
		return entry, found
	}
	return enclosing(folders, filepath.Dir(dir))
}

func isClosing(dir string) bool {
	_, found := enclosing(&closing, dir)
	return found
}

func isAllowed(dir string, bytes int) bool {
	allows, rationed := enclosing(&rations, dir)
	return !rationed || allows.(func(int) bool)(bytes)
}

// patientFS makes a full disk look like a slow one, since Pebble panics when it cannot write its log or its manifest.
type patientFS struct {
	vfs.FS
	dir    string
	logger *slog.Logger
	// A store waits only once it has opened. A frozen one has given up, and changes nothing more on the disk.
	opened, frozen atomic.Bool
	waiting        atomic.Int32
}

// change repeats a change to the disk until there is room for it.
func (p *patientFS) change(try func() error) error {
	for first := true; !p.frozen.Load(); first = false {
		err := try()
		if !vfs.IsNoSpaceError(err) {
			return err
		}
		if !p.opened.Load() || isClosing(p.dir) {
			p.frozen.Store(true)
			break
		}
		if first {
			defer p.waiting.Add(-1)
			if p.waiting.Add(1) == 1 {
				p.logger.Warn("the disk is full, and a store waits for room", "folder", p.dir)
			}
		}
		time.Sleep(retryPause)
	}
	return nil
}

func (p *patientFS) create(try func() (vfs.File, error)) (vfs.File, error) {
	var f vfs.File
	err := p.change(func() (err error) {
		f, err = try()
		return err
	})
	if err == nil && f == nil {
		f, err = vfs.NewMem().Create("unwritten", vfs.WriteCategoryUnspecified)
	}
	if err != nil {
		return nil, err
	}
	return &patientFile{f, p}, nil
}

func (p *patientFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return p.create(func() (vfs.File, error) { return p.FS.Create(name, category) })
}

// ReuseForWrite takes two steps, so that neither is repeated once it is done.
func (p *patientFS) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if err := p.Rename(from, to); err != nil {
		return nil, err
	}
	return p.create(func() (vfs.File, error) { return p.OpenReadWrite(to, category) })
}

func (p *patientFS) OpenDir(name string) (vfs.File, error) {
	return p.create(func() (vfs.File, error) { return p.FS.OpenDir(name) })
}

func (p *patientFS) Rename(from, to string) error {
	return p.change(func() error { return p.FS.Rename(from, to) })
}

func (p *patientFS) Remove(name string) error {
	return p.change(func() error { return p.FS.Remove(name) })
}

func (p *patientFS) MkdirAll(dir string, mode os.FileMode) error {
	return p.change(func() error { return p.FS.MkdirAll(dir, mode) })
}

func (p *patientFS) Unwrap() vfs.FS { return p.FS }

type patientFile struct {
	vfs.File
	disk *patientFS
}

func (f *patientFile) Write(data []byte) (int, error) {
	done := 0
	err := f.disk.change(func() error {
		if !isAllowed(f.disk.dir, len(data)-done) {
			return syscall.ENOSPC
		}
		n, err := f.File.Write(data[done:])
		done += n
		return err
	})
	if err != nil {
		return done, err
	}
	return len(data), nil
}

func (f *patientFile) Sync() error     { return f.disk.change(f.File.Sync) }
func (f *patientFile) SyncData() error { return f.disk.change(f.File.SyncData) }

func (f *patientFile) SyncTo(length int64) (full bool, err error) {
	err = f.disk.change(func() (err error) {
		full, err = f.File.SyncTo(length)
		return err
	})
	return full, err
}

// Preallocate does nothing: a cache must not take room that the logs may need before it has a use for it.
func (*patientFile) Preallocate(_, _ int64) error { return nil }
