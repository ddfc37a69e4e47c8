package main

import (
	"archive/zip"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/allot/allot/events"
	"github.com/allot/allot/test/releasetest"
)

// releasedDir has a zip file for each release, with the data that the release stored.
const releasedDir = "testdata/released"

func TestWhatAReleaseStoredOpens(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob(filepath.Join(releasedDir, "*.zip")) // the pattern is well formed
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			fixtures, err := filepath.Abs(path)
			if err != nil {
				t.Fatal(err)
			}
			testscript.Run(t, releaseParams("open", "FIXTURES="+fixtures))
		})
	}
}

func TestBesideTheLastRelease(t *testing.T) {
	t.Parallel()
	testscript.Run(t, releaseParams("beside", "RELEASED="+releasetest.Program(t)))
}

// releaseParams runs one script of releasedDir, with some variables and these commands too:
//
//	publish SUBJECT BODY   store an input
//	unzip FILE             unpack into the script's folder
//	same-views FILE        each recorded view must print all that it did, and may have gained keys
func releaseParams(script string, variables ...string) testscript.Params {
	params := scriptParams()
	params.Dir, params.Files = "", []string{filepath.Join(releasedDir, script+".txtar")}
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Vars = append(env.Vars, variables...)
		return setup(env)
	}
	params.Cmds["publish"], params.Cmds["unzip"], params.Cmds["same-views"] = publishInput, unzip, sameViews
	return params
}

func publishInput(ts *testscript.TestScript, _ bool, args []string) {
	conn, err := nats.Connect(ts.Getenv("NATS_URL"))
	ts.Check(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	ts.Check(err)
	_, err = js.Publish(context.Background(), "allot.in."+args[0], []byte(args[1]))
	ts.Check(err)
}

func unzip(ts *testscript.TestScript, _ bool, args []string) {
	archive, err := zip.OpenReader(args[0])
	ts.Check(err)
	defer archive.Close()
	ts.Check(os.CopyFS(ts.MkAbs("."), archive))
}

type recordedView struct {
	Command string
	Printed json.RawMessage
}

func sameViews(ts *testscript.TestScript, _ bool, args []string) {
	var views []recordedView
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &views))
	if len(views) == 0 {
		ts.Fatalf("%s has no view", args[0])
	}
	addedKeys := cmp.FilterPath(func(path cmp.Path) bool {
		key, isKey := path.Last().(cmp.MapIndex)
		if !isKey {
			return false
		}
		recorded, _ := key.Values()
		return !recorded.IsValid()
	}, cmp.Ignore())
	for _, view := range views {
		var want, got any
		command := strings.Fields(view.Command)
		if command[0] == "history" { // only the owner is shown all of it
			command = append(command, "--user", events.RequestID(command[1]).User())
		}
		ts.Check(ts.Exec("allot", command...))
		ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &got))
		ts.Check(json.Unmarshal(view.Printed, &want))
		if diff := cmp.Diff(want, got, addedKeys); diff != "" {
			ts.Fatalf("allot %s prints something else than it did:\n%s", view.Command, diff)
		}
	}
}
