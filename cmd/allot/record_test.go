package main

import (
	"archive/zip"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/allot/allot/events"
	"github.com/allot/allot/test/releasetest"
)

var recordFixtures = flag.Bool("record", false, "have the last release write its fixtures, if there are none yet")

// With -record, TestTheLastReleaseHasFixtures makes the fixtures by running testdata/released/record.txtar, which has these extra commands:
//
//	broker DIR            run a NATS server on a data folder, and point $NATS_URL at it
//	broker                stop it
//	limit-decisions N     let the decision log take only N more messages, or any number for -1
//	record-views FILE     note what each view prints after each input
//	zip DIR FILE
func TestTheLastReleaseHasFixtures(t *testing.T) {
	fixtures, err := filepath.Abs(filepath.Join(releasedDir, releasetest.Commit+".zip"))
	if err == nil {
		_, err = os.Stat(fixtures)
	}
	if err == nil {
		return
	}
	if !*recordFixtures {
		t.Fatalf("%v; make them with go test ./cmd/allot -run LastRelease -record", err)
	}
	params := releaseParams("record", "RELEASED="+releasetest.Program(t), "FIXTURES="+fixtures)
	params.Cmds["broker"], params.Cmds["limit-decisions"] = brokerCommand(), limitDecisions
	params.Cmds["record-views"], params.Cmds["zip"] = recordViews, zipFolder
	testscript.Run(t, params)
}

func brokerCommand() func(*testscript.TestScript, bool, []string) {
	var broker *server.Server
	return func(ts *testscript.TestScript, _ bool, args []string) {
		if len(args) == 0 {
			broker.Shutdown()
			broker.WaitForShutdown()
			return
		}
		var err error
		broker, err = server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: ts.MkAbs(args[0]), NoSigs: true})
		ts.Check(err)
		broker.Start()
		if !broker.ReadyForConnections(patience) {
			ts.Fatalf("the broker does not start")
		}
		ts.Setenv("NATS_URL", broker.ClientURL())
	}
}

func limitDecisions(ts *testscript.TestScript, _ bool, args []string) {
	more, err := strconv.ParseInt(args[0], 10, 64)
	ts.Check(err)
	conn, err := nats.Connect(ts.Getenv("NATS_URL"))
	ts.Check(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	ts.Check(err)
	stream, err := js.Stream(context.Background(), events.DefaultCluster.DecisionStream())
	ts.Check(err)
	config := stream.CachedInfo().Config
	config.MaxMsgs, config.Discard = more, jetstream.DiscardNew
	if more >= 0 {
		config.MaxMsgs += int64(stream.CachedInfo().State.Msgs)
	}
	_, err = js.UpdateStream(context.Background(), config)
	ts.Check(err)
}

func recordViews(ts *testscript.TestScript, _ bool, args []string) {
	var views []recordedView
	ask := func(words string) json.RawMessage {
		ts.Check(ts.Exec(ts.Getenv("RELEASED"), strings.Fields(words)...))
		return json.RawMessage(ts.ReadFile("stdout"))
	}
	var status events.StatusReply
	ts.Check(json.Unmarshal(ask("status --json"), &status))
	for seq := status.Inputs.First; seq <= status.Decided; seq++ {
		commands := []string{"queues", "nodes --all", "requests", "demand", "usage", "config show"}
		var requests []events.RequestView
		ts.Check(json.Unmarshal(ask(fmt.Sprint("requests --json --at ", seq)), &requests))
		if len(requests) > 0 {
			commands = append(commands, "history "+string(requests[int(seq)%len(requests)].Request))
		}
		for _, command := range commands {
			command = fmt.Sprint(command, " --json --at ", seq)
			views = append(views, recordedView{command, ask(command)})
		}
	}
	data, err := json.Marshal(views)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o600))
}

func zipFolder(ts *testscript.TestScript, _ bool, args []string) {
	file, err := os.Create(args[1])
	ts.Check(err)
	archive := zip.NewWriter(file)
	ts.Check(archive.AddFS(os.DirFS(ts.MkAbs(args[0]))))
	ts.Check(archive.Close())
	ts.Check(file.Close())
}
