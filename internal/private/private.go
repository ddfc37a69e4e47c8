// Package private closes files that already exist to all but their owner.
package private

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const others fs.FileMode = 0o077

// Path closes one file or folder, if it exists.
func Path(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.Mode()&others != 0 {
		err = os.Chmod(path, info.Mode().Perm()&^others)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Tree closes a folder, if it exists, and all that it holds: a process that is already
// inside could otherwise read on. The folder may be a link, but no link within it is followed.
func Tree(dir string) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || entry.Type() == fs.ModeSymlink:
			return err
		}
		return Path(filepath.Join(dir, name))
	})
}
