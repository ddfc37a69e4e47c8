package archive

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/allot/allot/internal/fsutil"
)

// partialPrefix starts the name of a file that is being written. The dot keeps it out of a shell's *.
func partialPrefix(cluster string) string { return "." + cluster + ".partial." }

// prepareFolder creates the folder, and deletes any partial files that a crash left.
func prepareFolder(dir, cluster string) error {
	if err := fsutil.MkdirSynced(dir); err != nil {
		return err
	}
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), partialPrefix(cluster)) {
			err = cmp.Or(err, os.Remove(filepath.Join(dir, file.Name())))
		}
	}
	return err
}

// stage writes and syncs a temporary file, and returns its path. The file is private, since it has payloads.
func stage(dir, cluster string, fill func(io.Writer) error) (string, error) {
	file, err := os.CreateTemp(dir, partialPrefix(cluster))
	if err != nil {
		return "", err
	}
	out := bufio.NewWriterSize(spaceCheckedFile{file}, 256<<10)
	err = fill(out)
	if err == nil {
		err = cmp.Or(out.Flush(), file.Sync())
	}
	err = cmp.Or(err, file.Close())
	if err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

const maxSpaceLeft = 64 << 20

// spaceCheckedFile fails a write that would leave less than a sixteenth of the disk free, or
// maxSpaceLeft if that is smaller. The logs may be on the same disk.
type spaceCheckedFile struct{ file *os.File }

func (f spaceCheckedFile) Write(data []byte) (int, error) {
	usage, err := vfs.Default.GetDiskUsage(filepath.Dir(f.file.Name()))
	// Some network file systems report no size.
	if err == nil && usage.TotalBytes > 0 && usage.AvailBytes < uint64(len(data))+min(usage.TotalBytes/16, maxSpaceLeft) {
		return 0, syscall.ENOSPC
	}
	return f.file.Write(data)
}
