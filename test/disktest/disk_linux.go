package disktest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// insideEnv tells the test binary that it has a mount namespace of its own.
const insideEnv = "ALLOT_TEST_OWN_MOUNTS"

// Disk is a file system in memory, which only the test sees.
type Disk struct {
	Dir string
	t   *testing.T
}

// Run runs a top-level test again in a process of its own, and there calls test with a disk of that many bytes.
func Run(t *testing.T, size int, test func(*Disk)) {
	if os.Getenv(insideEnv) == "" {
		rerun(t)
		return
	}
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", size)); err != nil {
		t.Skipf("this machine does not let a test mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	test(&Disk{dir, t})
}

func rerun(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=90s", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	cmd.Env = append(os.Environ(), insideEnv+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	output, err := cmd.CombinedOutput()
	switch _, ran := errors.AsType[*exec.ExitError](err); {
	case ran:
		t.Fatalf("%v\n%s", err, output)
	case err != nil:
		t.Skipf("this machine does not let a test have a mount namespace: %v", err)
	case strings.Contains(string(output), "--- SKIP"):
		t.Skipf("%s", output)
	default:
		t.Logf("%s", output)
	}
}

// Fill uses up the free space at once, except for leave bytes.
func (d *Disk) Fill(leave int64) {
	d.t.Helper()
	f, err := os.CreateTemp(d.Dir, "filler")
	if err != nil {
		d.t.Fatal(err)
	}
	defer f.Close()
	// Others write and delete meanwhile, so the first try may take too much or too little.
	for taken, page := int64(0), int64(os.Getpagesize()); ; {
		var stat syscall.Statfs_t
		if err := syscall.Statfs(d.Dir, &stat); err != nil {
			d.t.Fatal(err)
		}
		more := int64(stat.Bavail)*page - leave
		if more <= 0 {
			return
		}
		more = max(more-more/8, min(more, page))
		switch err := syscall.Fallocate(int(f.Fd()), 0, taken, more); {
		case err == nil:
			taken += more
		case !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EINTR):
			d.t.Fatal(err)
		}
	}
}

// Free gives back all that Fill took.
func (d *Disk) Free() {
	d.t.Helper()
	fillers, err := filepath.Glob(filepath.Join(d.Dir, "filler*"))
	for _, path := range fillers {
		err = errors.Join(err, os.Remove(path))
	}
	if err != nil {
		d.t.Fatal(err)
	}
}
