//go:build unix

package fsutil

import (
	"io/fs"
	"os"
	"syscall"
)

// IsOwn reports whether a file belongs to the process's user.
func IsOwn(file fs.FileInfo) bool { return int(file.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }
