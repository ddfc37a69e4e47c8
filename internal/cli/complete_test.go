package cli

import (
	"net"
	"slices"
	"strings"
	"testing"
)

func completions(t *testing.T, words ...string) []string {
	t.Helper()
	var out, notes strings.Builder
	root := newRoot()
	root.SetOut(&out)
	root.SetErr(&notes)
	root.SetArgs(append([]string{"__complete"}, words...))
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
	return strings.Fields(out.String())
}

func TestCompletionGoesByPlaceholder(t *testing.T) {
	// The last word is cobra's directive: 4 is no files, 8 files with these extensions, and 16 folders.
	for typed, want := range map[string]string{
		"maintenance n1 c":     "cordon :4",
		"maintenance n1 none ": ":4",
		"permissions w":        "watcher :4",
		"requests --verdict n": "never_fits no_room :4",
		"config import ":       "xml :8",
		"config apply ":        "yaml yml json xml :8",
		"serve --data ":        ":16",
		"schema h":             "heartbeat :4",
	} {
		if got := strings.Join(completions(t, strings.Split(typed, " ")...), " "); got != want {
			t.Errorf("%q is completed with %q, want %q", typed, got, want)
		}
	}
}

func TestCompletionGivesUpOnASilentServer(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = silent.Close() })
	if got := completions(t, "why", "--server", silent.Addr().String(), ""); !slices.Equal(got, []string{":4"}) {
		t.Errorf("got %q", got)
	}
}
