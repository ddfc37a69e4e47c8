package main

import (
	"encoding/json"
	"os"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// findFix returns the fix of a request whose text starts with the given words, and its commands as they are printed.
func findFix(ts *testscript.TestScript, request, words string) (fix events.Fix, script string) {
	var found events.Fixes
	ts.Check(ts.Exec("allot", "why", request, "--fix", "--json"))
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &found))
	i := slices.IndexFunc(found.Fixes, func(fix events.Fix) bool { return strings.HasPrefix(fix.Text, words) })
	if i < 0 {
		ts.Fatalf("no fix begins with %q", words)
	}
	return found.Fixes[i], strings.Join(text.Script(found.Fixes[i].Commands), "\n")
}

// saveFix writes the commands of a fix to a file, to be run later.
func saveFix(ts *testscript.TestScript, _ bool, args []string) {
	_, script := findFix(ts, args[0], args[1])
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), []byte(script), 0o600))
}

// typeFix runs the commands of a fix in a shell. The request must then run.
func typeFix(ts *testscript.TestScript, _ bool, args []string) {
	fix, script := findFix(ts, args[0], args[1])
	ts.Check(ts.Exec("sh", "-ec", script))
	var why events.Why
	ts.Check(ts.Exec("allot", "why", string(fix.Request), "--json"))
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &why))
	if why.State != events.PhaseRunning {
		ts.Fatalf("after the fix, %s is %s", why.Request, why.State)
	}
}
