// Package releasetest gives tests the last released program, built from the repository's history.
package releasetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// The last release, and the version of its rules.
const (
	Commit = "78b7076"
	Rules  = 1
)

// Program returns the path of the released allot, which it builds once for each user of the machine.
// It skips the test in a copy of the source that has no history.
func Program(t testing.TB) string {
	t.Helper()
	if exec.Command("git", "cat-file", "-e", Commit+"^{commit}").Run() != nil {
		t.Skipf("it needs git, and a clone that has commit %s", Commit)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	program := filepath.Join(cache, "allot", Commit, "allot")
	if _, err := os.Stat(program); err == nil {
		return program
	}
	// The tests of several packages may build it at once, so each renames its own copy into place.
	const build = `git -C "$(git rev-parse --show-toplevel)" archive "$1" | tar -x -C "$2" && go build -C "$2" -o "$3.$$" ./cmd/allot && mv "$3.$$" "$3"`
	if out, err := exec.Command("sh", "-c", build, "sh", Commit, t.TempDir(), program).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", Commit, err, out)
	}
	return program
}
