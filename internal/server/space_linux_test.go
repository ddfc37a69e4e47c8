package server_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/retention"
	"github.com/allot/allot/test/disktest"
	"github.com/allot/allot/test/journaltest"
)

// This backlog has one request from each of several users, and each request makes 8 MiB of decisions.
const backlogUsers, backlogCount = 12, 128

func (s *served) sendBacklog() {
	inputs := []client.Input{{Sender: "n1", Body: journaltest.Node(backlogUsers * backlogCount)}}
	for i := range backlogUsers {
		request := journaltest.Request("large", backlogCount)
		request.Payload = strings.Repeat("x", 64<<10)
		inputs = append(inputs, client.Input{Sender: fmt.Sprint("u", i), Body: request})
	}
	for len(inputs) < 16 { // which go as one batch, and so are all accepted
		inputs = append(inputs, client.Input{Sender: "n1", Body: &events.Heartbeat{}})
	}
	must(0, s.clientWith("sender", time.Minute).Publish(s.t.Context(), inputs...))
}

func (s *served) running() int {
	return s.ask(&events.QueuesQuery{}).(*events.QueuesReply).Queues[0].Running
}

func (s *served) wantWaitingForSpace(t *testing.T) {
	t.Helper()
	s.waitForText("/readyz", "deciding waits for room")
	s.waitForText("/api/v1/status", "deciding waits for room")
	s.waitForText("/metrics", "allot_disk_full 1")
	if err := s.Embedded().Failure(); err != nil {
		t.Fatal(err)
	}
	if running := s.running(); running == 0 || running%backlogCount != 0 || running == backlogUsers*backlogCount {
		t.Fatalf("%d allocations run", running)
	}
	_, err := s.clientWith("joe", 100*time.Millisecond).Submit(t.Context(), *journaltest.Request("refused", 1))
	wantOverload(t, err, "disk is nearly full")
	_, err = s.clientWith("admin", 100*time.Millisecond).Configure(t.Context(), nil)
	wantOverload(t, err, "disk is nearly full")
}

func TestABacklogLargerThanTheDiskWaitsForATrim(t *testing.T) {
	disktest.Run(t, smallDisk, func(disk *disktest.Disk) {
		options := optionsFor(disk.Dir)
		s := serve(t, options)
		s.sendBacklog()
		s.wantWaitingForSpace(t)
		s.close()

		options.Config = &events.Config{Placement: events.PlacementPack} // which has to wait too
		s = serve(t, options)
		s.wantWaitingForSpace(t)
		if status, body := s.get("/api/v1/history?request=u0/large"); status != http.StatusOK {
			t.Errorf("history gives %s", body)
		}
		s.close()

		options.Retain = retention.Policy{Bytes: 8 << 20}
		s = serve(t, options)
		eventually(t, "all runs", func() bool { return s.running() == backlogUsers*backlogCount })
		s.waitUntilReady()
	})
}

func TestDecidingResumesWhenThereIsSpaceAndLosesNoNode(t *testing.T) {
	disktest.Run(t, 3*smallDisk, func(disk *disktest.Disk) {
		const nodeTimeout = time.Second
		options := optionsFor(disk.Dir)
		options.Config = &events.Config{NodeTimeout: new(events.Duration(nodeTimeout))}
		s := serve(t, options)
		s.waitForReserve(disk.Dir)
		disk.Fill(smallDisk)
		s.send("n1", journaltest.Node(1))
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		node := s.clientWith("n1", 0)
		go func() { _ = node.KeepAlive(ctx, []string{"n1"}) }()
		s.sendBacklog()
		for began := time.Now(); time.Since(began) < 2*nodeTimeout; {
			s.wantWaitingForSpace(t)
		}
		disk.Free()
		eventually(t, "all runs", func() bool { return s.running() == backlogUsers*backlogCount })
		s.waitUntilReady()
		for _, d := range s.verifyAll() {
			if d.Fact.Kind() == events.KindNodeLost {
				t.Error("a node was lost")
			}
		}
	})
}

func TestSpaceIsKeptToTrimALargeState(t *testing.T) {
	disktest.Run(t, smallDisk, func(disk *disktest.Disk) {
		options := optionsFor(disk.Dir)
		s := serve(t, options)
		must(0, os.RemoveAll(filepath.Join(disk.Dir, "reserve")))
		user := s.clientWith("joe", 100*time.Millisecond)
		for i := 0; ; i++ {
			request := journaltest.Request(fmt.Sprint("r", i), 1)
			request.Payload = strings.Repeat("x", 200<<10)
			if _, err := user.Submit(t.Context(), *request); err != nil {
				wantOverload(t, err, "disk is nearly full")
				break
			}
		}
		s.close()
		options.Retain = retention.Policy{Bytes: 8 << 20}
		s = serve(t, options)
		eventually(t, "the logs are trimmed", func() bool { return s.status().Inputs.First > 1 })
	})
}
