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

// closing is the set of folders given to StopWaiting.
var closing sync.Map

// StopWaiting makes the stores under a folder stop waiting for disk space, so that they can be closed, until undo
// is called. A store that finds the disk full then drops all further writes, and is left as a crash would leave it.
func StopWaiting(folder string) (undo func()) {
	folder = filepath.Clean(folder)
	closing.Store(folder, nil)
	return func() { closing.Delete(folder) }
}

// rations maps each folder given to Ration to its allows function.
var rations sync.Map

// Ration makes the stores under a folder treat the disk as full whenever allows refuses a write, until undo is called.
func Ration(folder string, allows func(bytes int) bool) (undo func()) {
	folder = filepath.Clean(folder)
	rations.Store(folder, allows)
	return func() { rations.Delete(folder) }
}

// enclosing returns the entry for dir, or else for its nearest ancestor that has one.
func enclosing(folders *sync.Map, dir string) (entry any, found bool) {
	entry, found = folders.Load(filepath.Clean(dir))
	if found || filepath.Dir(dir) == dir {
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

// waitingFS makes a full disk look like a slow one, since Pebble panics when it cannot write its log or its manifest.
type waitingFS struct {
	vfs.FS
	dir    string
	logger *slog.Logger
	// A store waits for space only after it has opened. A frozen store has given up, and makes no more changes to the disk.
	opened, frozen atomic.Bool
	waiting        atomic.Int32
}

// change retries a change to the disk until there is space for it.
func (p *waitingFS) change(try func() error) error {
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

func (p *waitingFS) create(try func() (vfs.File, error)) (vfs.File, error) {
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
	return &waitingFile{f, p}, nil
}

func (p *waitingFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return p.create(func() (vfs.File, error) { return p.FS.Create(name, category) })
}

// ReuseForWrite renames and opens as separate changes, so that a retry of the open does not repeat the rename.
func (p *waitingFS) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if err := p.Rename(from, to); err != nil {
		return nil, err
	}
	return p.create(func() (vfs.File, error) { return p.OpenReadWrite(to, category) })
}

func (p *waitingFS) OpenDir(name string) (vfs.File, error) {
	return p.create(func() (vfs.File, error) { return p.FS.OpenDir(name) })
}

func (p *waitingFS) Rename(from, to string) error {
	return p.change(func() error { return p.FS.Rename(from, to) })
}

func (p *waitingFS) Remove(name string) error {
	return p.change(func() error { return p.FS.Remove(name) })
}

func (p *waitingFS) MkdirAll(dir string, mode os.FileMode) error {
	return p.change(func() error { return p.FS.MkdirAll(dir, mode) })
}

func (p *waitingFS) Unwrap() vfs.FS { return p.FS }

type waitingFile struct {
	vfs.File
	disk *waitingFS
}

func (f *waitingFile) Write(data []byte) (int, error) {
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

func (f *waitingFile) Sync() error     { return f.disk.change(f.File.Sync) }
func (f *waitingFile) SyncData() error { return f.disk.change(f.File.SyncData) }

func (f *waitingFile) SyncTo(length int64) (full bool, err error) {
	err = f.disk.change(func() (err error) {
		full, err = f.File.SyncTo(length)
		return err
	})
	return full, err
}

// Preallocate does nothing: a cache must not claim, in advance, space that the logs may need.
func (*waitingFile) Preallocate(_, _ int64) error { return nil }
