//go:build unix

package loginfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/allot/allot/internal/server/access"
	"github.com/allot/allot/internal/server/broker"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "access.conf")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	check(t, os.WriteFile(filepath.Join(filepath.Dir(path), "more.conf"), []byte("users: [{user: far, password: x}]"), 0o600))
	return path
}

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func edit(path string, change func(*File) error) error {
	f, err := Edit(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := change(f); err != nil {
		return err
	}
	_, err = f.Save()
	return err
}

func add(name string) func(*File) error {
	return func(f *File) error {
		_, err := f.Add(name, access.User, "lab", "")
		return err
	}
}

func remove(name string) func(*File) error { return func(f *File) error { return f.Remove(name) } }

// list also checks that a server would take the file.
func list(t *testing.T, path string) string {
	t.Helper()
	_, err := broker.ReadAccess(path)
	check(t, err)
	f, err := Read(path)
	check(t, err)
	var logins []string
	for _, l := range f.Logins() {
		logins = append(logins, fmt.Sprint(l.Name, ":", l.Role, map[bool]string{true: ":kept"}[l.Kept]))
	}
	return strings.Join(logins, " ")
}

func pasted(t *testing.T, role access.Role, name string) string {
	permissions, err := access.For("lab", "", role, name)
	check(t, err)
	return permissions.Entry(name, "x")
}

func TestWhatWasWrittenByHandStays(t *testing.T) {
	for _, text := range []string{
		"# users: [ isn't here\nauthorization {\n  timeout: 3\n  users: [ # people\n" + pasted(t, access.Admin, "ann") + "  ]\n}\n",
		"Authorization: {\r\n\tUSERS = [\r\n\t\t{user: ann, password: \"}[#\"},\r\n\t]\r\n}\r\n",
		"PEOPLE = [\n{user: ann, password: x}\n]\nauthorization {users: $PEOPLE}",
		"{\"authorization\": {\"users\": [\n{\"user\": \"ann\", \"password\": \"x\"}]}}",
		"authorization {default_permissions: {publish: [a, b]}, users [\n{user: ann, password: x}]}",
	} {
		path := write(t, text)
		check(t, edit(path, add("jo.e")))
		check(t, edit(path, add("bob")))
		if got := list(t, path); !strings.HasPrefix(got, "ann:") || !strings.HasSuffix(got, " bob:user:kept jo.e:user:kept") {
			t.Errorf("%q has %s", text, got)
		}
		check(t, edit(path, remove("jo.e")))
		check(t, edit(path, remove("bob")))
		if got := read(t, path); got != text {
			t.Errorf("got %q, want %q", got, text)
		}
		check(t, edit(path, remove("ann")))
		if got := list(t, path); got != "" {
			t.Errorf("%q still has %s", text, got)
		}
		check(t, edit(path, add("ann")))
		if got := read(t, path); strings.Contains(got, placeholderName) {
			t.Errorf("the placeholder stays in %s", got)
		}
	}
}

func TestOneEntryOfALineIsRemoved(t *testing.T) {
	for name, want := range map[string]string{"a": "aa: b:", "aa": "a: b:", "b": "a: aa:"} {
		path := write(t, "authorization {users: [{user: aa, password: b}, {user: a, password: b}, {user: b, password: a}]}")
		check(t, edit(path, remove(name)))
		if got := list(t, path); got != want {
			t.Errorf("without %s, got %s", name, got)
		}
	}
}

func TestPastedLoginsShowTheirRoles(t *testing.T) {
	path := write(t, "authorization {users: [\n"+pasted(t, access.Admin, "a")+pasted(t, access.Auditor, "e")+pasted(t, access.Node, "n.1")+pasted(t, access.User, "u")+pasted(t, access.Watcher, "w")+"]}")
	if got := list(t, path); got != "a:admin e:auditor n.1:node u:user w:watcher" {
		t.Error(got)
	}
}

func TestARefusedEditChangesNothing(t *testing.T) {
	alias := strings.Replace(pasted(t, access.Node, "joe"), `user: "joe"`, `user: "laptop"`, 1)
	for _, c := range []struct {
		text   string
		change func(*File) error
		want   string
	}{
		{"authorization {token: x}", add("joe"), "one user or token"},
		{"authorization {include more.conf}", add("joe"), "needs a list"},
		{"authorization {include more.conf}", add("far"), "only one login"},
		{"authorization {include more.conf} # far", remove("far"), "remove it there"},
		{"authorization {users: [" + alias + "]}", add("joe"), `"laptop" already acts as "joe"`},
		{"include nowhere.conf", add("joe"), "nowhere.conf"},
		{"\nauthorization {token: $NOT_SET_X}", add("joe"), "line 2"},
		{"\ufeffauthorization {users: []}", add("joe"), "byte order mark"},
	} {
		path := write(t, c.text)
		if err := edit(path, c.change); err == nil || !strings.Contains(err.Error(), c.want) || read(t, path) != c.text {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestAnEarlierReleasesEntryGainsPermissionsUnlessItWasEdited(t *testing.T) {
	const old = `{user: "%s", password: "hash", permissions: {publish: {allow: ["lab.in.request.%[1]s"]}}}`
	lines := func(name, sum string) string {
		return fmt.Sprintf("# Kept by 'allot login': role=admin cluster=lab domain= sum=%s\n"+fmt.Sprintf(old, name)+"\n", sum)
	}
	edited := lines("ann", "00000000")
	path := write(t, "authorization {users: [\n"+lines("joe", checksum(fmt.Sprintf(old, "joe")))+edited+"]}")
	check(t, edit(path, func(*File) error { return nil }))
	if got := read(t, path); !strings.Contains(got, "lab.in.admin_cancel.joe") || !strings.Contains(got, edited) || strings.Count(got, `"hash"`) != 2 {
		t.Error(got)
	}
}

func TestEditorsTakeTurnsAndKeepTheOwnerModeAndLink(t *testing.T) {
	path, link := write(t, ""), filepath.Join(t.TempDir(), "link")
	check(t, os.Symlink(path, link))
	check(t, os.Chmod(path, 0o640))
	owner := os.Geteuid()
	if owner == 0 {
		owner = 65534
		check(t, os.Chown(path, owner, owner))
	}
	var editors sync.WaitGroup
	for i := range 8 {
		editors.Go(func() {
			if err := edit([]string{path, link}[i%2], add(fmt.Sprint("u", i))); err != nil {
				t.Error(err)
			}
		})
	}
	editors.Wait()
	info, err := os.Stat(path)
	check(t, err)
	if got := list(t, link); strings.Count(got, "kept") != 8 || info.Mode() != 0o640 || int(info.Sys().(*syscall.Stat_t).Uid) != owner {
		t.Errorf("got %s in %+v", got, info)
	}
	left, err := filepath.Glob(filepath.Join(filepath.Dir(path), "*"))
	if want := []string{path, path + ".lock", filepath.Join(filepath.Dir(path), "more.conf")}; err != nil || !slices.Equal(left, want) {
		t.Errorf("the folder has %v", left)
	}
}

func TestAVersionIsHeldUntilALaterOneIsAccepted(t *testing.T) {
	path := write(t, "")
	follower := Follow(path)
	defer follower.Close()
	first, err := os.Open(path)
	check(t, err)
	defer first.Close()
	check(t, os.WriteFile(path, []byte("half of"), 0o600))
	if follower.Replaced() {
		t.Error("a write in place counts as a new version")
	}
	check(t, os.Rename(write(t, ""), path))
	if !follower.Replaced() || !isHeld(first) {
		t.Error("the new version is not seen, or the old one is not held")
	}
	follower.Accept()
	if follower.Replaced() || isHeld(first) {
		t.Error("the new version is seen twice, or the old one is still held")
	}
}
