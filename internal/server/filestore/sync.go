package filestore

import (
	"errors"
	"os"
	"path/filepath"
)

// WriteSynced writes a private file, in a folder that it makes if need be, so that it outlasts a loss of power.
func WriteSynced(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return err
	}
	return errors.Join(syncPath(path), syncPath(dir), syncPath(filepath.Dir(dir)))
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
