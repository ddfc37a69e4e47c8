package kv

import (
	"io"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// PrivateFS is the machine's file system, except that only the owner can read the files and
// folders that it creates. Stores hold payloads, and Pebble would leave their modes to the umask.
var PrivateFS vfs.FS = privateFS{vfs.Default}

type privateFS struct{ vfs.FS }

func (p privateFS) MkdirAll(dir string, _ os.FileMode) error { return p.FS.MkdirAll(dir, 0o700) }

func (p privateFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	defer makePrivate(name)
	return p.FS.Create(name, category)
}

func (p privateFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	defer makePrivate(name)
	return p.FS.OpenReadWrite(name, category, options...)
}

func (p privateFS) Lock(name string) (io.Closer, error) {
	defer makePrivate(name)
	return p.FS.Lock(name)
}

func (p privateFS) Unwrap() vfs.FS { return p.FS }

// makePrivate ignores errors, since some file systems have no modes. The folder's mode is the main protection.
func makePrivate(name string) { _ = os.Chmod(name, 0o600) }
