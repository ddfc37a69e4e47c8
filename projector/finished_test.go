package projector_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/snapshot"
	"github.com/allot/allot/test/journaltest"
)

// restarted returns the state that a checkpoint of another gives.
func restarted(state *allocator.Allocator) *allocator.Allocator {
	var stored bytes.Buffer
	journaltest.Must(0, snapshot.Write(&stored, snapshot.Header{}, state.Image()))
	return journaltest.Must(allocator.Restore(journaltest.Must(snapshot.Read(&stored)).Image))
}

func TestAFinishedRequestKeepsItsCountsAndTimes(t *testing.T) {
	state := allocator.New()
	for _, in := range []struct {
		at     events.Time
		sender string
		body   events.Body
	}{
		{1000, "joe", &events.Request{ID: "two", Resources: cpu(1), Count: 2}},
		{2000, "n1", &events.Heartbeat{Resources: cpu(1)}},
		{3000, "n1", &events.Complete{Allocation: "joe/two/0"}},
		{4000, "n1", &events.Complete{Allocation: "joe/two/1"}},
		{5000, "joe", &events.Request{ID: "cancelled", Resources: cpu(1), Count: 2}},
		{5000, "joe", &events.Request{ID: "skipped", Resources: cpu(1), After: []events.Dependency{{Request: "joe/cancelled"}}}},
		{5000, "joe", &events.Request{ID: "late", Resources: cpu(1), MaxWait: new(events.Duration(time.Second))}},
		{6000, "", &events.Tick{}},
		{7000, "joe", &events.Update{Request: "joe/cancelled", Count: new(3), Priority: new(-2)}},
		{8000, "joe", &events.Cancel{Request: "joe/cancelled"}},
	} {
		subject := events.DefaultCluster.InputSubject(in.body.Kind(), in.sender)
		state.Step(events.Message{Seq: state.Position().Seq + 1, Time: in.at, Subject: subject, Data: events.Encode(in.body)}.Decode())
		state = restarted(state)
	}
	for _, want := range []events.RequestView{
		{App: "two", Outcome: events.OutcomeCompleted, Count: 2, Ended: 2, Submitted: 1000, Started: new(events.Time(2000)), Finished: 4000, Tally: &events.Tally{Count: 2, Done: 2}, Ending: events.Ending{ExitCode: new(0)}},
		{App: "cancelled", Outcome: events.OutcomeCancelled, Priority: -2, Count: 3, Ended: 1, Submitted: 5000, Started: new(events.Time(5000)), Finished: 8000, Tally: &events.Tally{Count: 3}},
		{App: "skipped", Outcome: events.OutcomeSkipped, Count: 1, Submitted: 5000, Finished: 8000, Because: "joe/cancelled"},
		{App: "late", Outcome: events.OutcomeTimedOut, Count: 1, Submitted: 5000, Finished: 6000},
	} {
		want.Request, want.State = events.NewRequestID("joe", want.App), events.PhaseFinished
		want.Queue, want.Partition, want.Resources = "root.default", events.DefaultPartition, cpu(1)
		reply := journaltest.Must(projector.Offline(state).As("joe").Ask(t.Context(), &events.RequestQuery{Request: want.Request}))
		if diff := cmp.Diff(want, reply.(*events.RequestReply).Request); diff != "" {
			t.Errorf("%s (-want +got):\n%s", want.Request, diff)
		}
	}
}
