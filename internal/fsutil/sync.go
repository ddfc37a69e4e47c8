package fsutil

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteSynced writes and syncs a private file, and creates its folder if needed.
func WriteSynced(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return err
	}
	return errors.Join(Sync(path), Sync(dir), Sync(filepath.Dir(dir)))
}

// Sync flushes a file or folder to its disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// MkdirSynced is [os.MkdirAll], with each new folder synced into its parent.
func MkdirSynced(dir string) error {
	parent := filepath.Dir(filepath.Clean(dir))
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := MkdirSynced(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	return Sync(parent)
}

// RenameSynced renames a file within its folder, and syncs the folder.
func RenameSynced(old, path string) error {
	if err := os.Rename(old, path); err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}
