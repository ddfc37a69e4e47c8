package main

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/allot/allot/events"
)

// typeFix finds the fix of a request whose text starts with the given words, and runs its commands in a shell. The request must then run.
func typeFix(ts *testscript.TestScript, _ bool, args []string) {
	var found events.Fixes
	ts.Check(ts.Exec("allot", "why", args[0], "--fix", "--json"))
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &found))
	i := slices.IndexFunc(found.Fixes, func(fix events.Fix) bool { return strings.HasPrefix(fix.Text, args[1]) })
	if i < 0 {
		ts.Fatalf("no fix begins with %q", args[1])
	}
	ts.Check(ts.Exec("sh", "-ec", strings.Join(found.Fixes[i].Commands, "\n")))
	var why events.Why
	ts.Check(ts.Exec("allot", "why", string(found.Fixes[i].Request), "--json"))
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &why))
	if why.State != events.PhaseRunning {
		ts.Fatalf("after the fix, %s is %s", why.Request, why.State)
	}
}
