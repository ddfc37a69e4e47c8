package kv

import (
	"io"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// PrivateFS is the machine's file system, on which only the owner can read what is made.
// Stores hold payloads, and Pebble leaves their modes to the umask.
var PrivateFS vfs.FS = privateFS{vfs.Default}

type privateFS struct{ vfs.FS }

func (p privateFS) MkdirAll(dir string, _ os.FileMode) error { return p.FS.MkdirAll(dir, 0o700) }

func (p privateFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	defer hide(name)
	return p.FS.Create(name, category)
}

func (p privateFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	defer hide(name)
	return p.FS.OpenReadWrite(name, category, options...)
}

func (p privateFS) Lock(name string) (io.Closer, error) {
	defer hide(name)
	return p.FS.Lock(name)
}

func (p privateFS) Unwrap() vfs.FS { return p.FS }

// hide may fail on a file system that has no modes. The folder's own mode is the first defence.
func hide(name string) { _ = os.Chmod(name, 0o600) }
