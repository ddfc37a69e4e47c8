// Package fsutil keeps files private to their owner, syncs them so that they survive a loss of power, and unpacks gzipped ones.
package fsutil

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const others fs.FileMode = 0o077

// MakePrivate removes the group and other permissions of a file or folder, if it exists.
func MakePrivate(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.Mode()&others != 0 {
		err = os.Chmod(path, info.Mode().Perm()&^others)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// MakeTreePrivate applies [MakePrivate] to a folder and everything in it, since a process that is already
// inside the folder could otherwise keep reading. The folder may be a symlink, but symlinks in it are not followed.
func MakeTreePrivate(dir string) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || entry.Type() == fs.ModeSymlink:
			return err
		}
		return MakePrivate(filepath.Join(dir, name))
	})
}
