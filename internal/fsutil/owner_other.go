//go:build !unix

package fsutil

import "io/fs"

// IsOwn reports true: this system has no Unix users.
func IsOwn(fs.FileInfo) bool { return true }
