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

// prepareFolder makes the folder, and clears it of what a crash left half written.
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

// stage fills and syncs a file that only its owner can read, as it holds payloads, and returns its path.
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

// maxSpaceLeft is the most room that an archive leaves on its disk.
const maxSpaceLeft = 64 << 20

// spaceCheckedFile leaves a sixteenth of its disk free, since the logs may be on the same one.
type spaceCheckedFile struct{ file *os.File }

func (f spaceCheckedFile) Write(data []byte) (int, error) {
	usage, err := vfs.Default.GetDiskUsage(filepath.Dir(f.file.Name()))
	// Some network file systems report no size.
	if err == nil && usage.TotalBytes > 0 && usage.AvailBytes < uint64(len(data))+min(usage.TotalBytes/16, maxSpaceLeft) {
		return 0, syscall.ENOSPC
	}
	return f.file.Write(data)
}
