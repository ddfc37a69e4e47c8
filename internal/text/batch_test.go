package text

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/events"
)

const hour = events.Time(3_600_000)

func gpus(thousandths events.Quantity) events.Resources {
	return events.Resources{events.GPU: thousandths}
}

func blocked(by events.BlockedBy, chain *events.Chain) events.Why {
	return waiting(events.VerdictBlocked, events.Findings{}, func(w *events.Why) { w.Request, w.BlockedBy, w.Chain = "joe/last", &by, chain })
}

func wantLines(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), got); diff != "" {
		t.Error(diff)
	}
}

func TestWhyFollowsAChain(t *testing.T) {
	full := waiting(events.VerdictLimit, events.Findings{Limits: limited(events.LimitMaxRunning, "", 2, 1, 2)}, func(w *events.Why) {
		w.Running, w.Tally = 2, &events.Tally{Count: 9, Done: 4, Failed: 2, FailedIndexes: "3,5"}
	})
	why := blocked(events.BlockedBy{After: []events.Dependency{{Request: "joe/c"}}, AfterCount: 1},
		&events.Chain{Through: []events.RequestID{"joe/c", "joe/b"}, ThroughCount: 1002, End: &full})
	wantLines(t, Why(why, now), `
joe/last has waited 42s: it is blocked until joe/c completes
  asks      2 cpu, 8 GiB memory, in root.default
  chain     it waits for joe/c, which waits for joe/b, which waits through 1,000 more for joe/web, which has 2 running and 1 waiting

joe/web has waited 42s: its max_running lets only 2 run at a time
  asks      2 cpu, 8 GiB memory, in root.default
  running   2 allocations already
  array     4 of 9 done, 2 failed (indexes 3,5)
  limit     it has 2 running, and its max_running is 2
  more nodes would not help: the limit holds however large the cluster grows
`)
	runs := events.Why{Explanation: events.Explanation{Request: "ann/a"}, State: events.PhaseRunning}
	after := []events.Dependency{{Request: "ann/a", On: events.OnAny}, {Request: "joe/b", On: events.OnFailure}}
	why = blocked(events.BlockedBy{After: after, AfterCount: 3, NotBefore: now + hour}, &events.Chain{End: &runs})
	why.WouldNeverFit, why.Forecast = true, &events.Forecast{NoStart: events.NoStartSkipped}
	wantLines(t, Why(why, now), `
joe/last has waited 42s: it is blocked until 3 other requests have ended, and until its start time, which comes in 1h
  asks      2 cpu, 8 GiB memory, in root.default
  after     ann/a ends
            joe/b fails
            and 1 more
  chain     it waits for ann/a, which is running
  starts    not as things stand: it is expected to be skipped
  even unblocked, it could never fit the nodes and queues as they are
`)
}

func TestWhyNamesClosedNodesAndPastUse(t *testing.T) {
	why := waiting(events.VerdictNoRoom, events.Findings{MoreNodesHelp: true, Nodes: 12, Eligible: 12, Reasons: []events.ReasonCount{
		{Code: events.CheckBooked, Nodes: 9, Eligible: 9, Only: 9}, failing(events.CheckUnhealthy, "", 1, 1),
		failing(events.CheckSetAside, "", 1, 1), failing(events.CheckFailedHere, "", 1, 1),
	}})
	why.Closed = []events.Closure{
		{Code: events.CheckBooked, Nodes: []string{"a1", "a2"}, NodeCount: 9, Booking: "demo", From: now + hour, Until: now + 3*hour},
		{Code: events.CheckUnhealthy, Nodes: []string{"n2"}, NodeCount: 1, GPUs: []int{0, 3}, Reason: "ECC"},
		{Code: events.CheckSetAside, Nodes: []string{"n3"}, NodeCount: 1, Reason: "no disk", Until: now + hour/6},
		{Code: events.CheckFailedHere, Nodes: []string{"n4"}, NodeCount: 1},
	}
	why.PutBehind = &events.PutBehind{
		HalfLife: events.Duration(7 * 24 * hour * 1e6), Own: events.PastUse{Queue: "root.lab", User: "joe", Past: gpus(8249)},
		Ahead: []events.PastUse{{User: "ann", Past: gpus(0)}, {User: "bob", Past: gpus(4)}}, AheadCount: 5,
	}
	wantLines(t, Why(why, now), `
joe/web has waited 42s: the only room is on nodes that are booked for others before the work would end
  asks      2 cpu, 8 GiB memory, in root.default
  closed    a1, a2 and 7 more: booked for others as demo in 1h for 2h
            n2: gpus 0 and 3 unhealthy (ECC)
            n3: set aside for the next 10m (no disk)
            n4: its work has failed there
            it may start there sooner with an estimate or a max_run that ends in time
  past use puts joe behind ann, bob and 3 more in root.lab (half_life 7d)
  own       joe has used 8.2 gpu on average
  ahead     ann has used nothing
            bob has used 0.004 gpu on average
  of 12 nodes, 12 are eligible
     9  booked for others before the work would end
     1  short of GPUs, as some are unhealthy
     1  set aside
     1  avoided after its failures there
`)
	why.Closed[0].From = 0
	if got := Why(why, now); !strings.Contains(got, "nodes that are booked for others\n") {
		t.Errorf("with a booking in force, got %s", got)
	}
}

func TestTablesOfBatchWork(t *testing.T) {
	tally := &events.Tally{Count: 1000, Done: 900, Failed: 60, FailedIndexes: "1,5,10-20,100,102,104,106,108,200-241"}
	wantLines(t, Requests([]events.RequestView{
		{Request: "joe/a", Queue: "root.a", State: events.PhaseRunning, Cancelling: true, Running: 40, Resources: gpus(1000), Tally: tally},
		{Request: "joe/b", Queue: "root.a", State: events.PhaseWaiting, Verdict: events.VerdictBlocked, Pending: 1, Resources: gpus(1000), Labels: events.Map[string]{"b": "2", "a": "1"}},
	}, now)+Queues([]events.QueueView{
		{Queue: "root", Partition: "x", Access: true, Blocked: 1},
		{Queue: "root.a", Partition: "x", Access: true, Blocked: 1, PastUse: gpus(2560), Users: []events.PastUse{{User: "joe", Past: gpus(2560)}}},
	}), `
REQUEST   QUEUE    STATE               RUNNING   PENDING   DONE           FAILED                                           PRIORITY   AGE   ASKS    LABELS
joe/a     root.a   cancelling          40        0         900 of 1,000   60 (indexes 1,5,10-20,100,102,104,106,108,...)   0          50s   1 gpu
joe/b     root.a   waiting (blocked)   0         1                                                                         0          50s   1 gpu   a=1 b=2
QUEUE    PARTITION   RUNNING   PENDING   BLOCKED   PAST USE
root     x           0         0         1
root.a   x           0         0         1         2.6 gpu

QUEUE    PARTITION   USER   USES      PAST USE
root.a   x           joe    nothing   2.6 gpu
past use is the mean use so far, in which a moment counts half as much for each half_life since
`)
}

func TestNodesShareTheNotesOnTheirService(t *testing.T) {
	booking := events.BookingView{Booked: events.Booked{ID: "demo", Nodes: []string{"n1", "n2"}, Users: []string{"ann"}, From: 1, Until: now + hour, By: "root"}, Begun: true}
	node := func(n events.NodeDescription) events.NodeView {
		n.Resources = gpus(4000)
		return events.NodeView{NodeDescription: n, Bookings: []events.BookingView{booking}}
	}
	got := Nodes([]events.NodeView{
		node(events.NodeDescription{Node: "n1", SetAside: &events.SetAside{Request: "joe/a", Reason: "no disk", Until: hour}}),
		node(events.NodeDescription{Node: "n2", Windows: []events.Window{{Mode: events.ModeCordon, GPUs: []int{2}, Begun: true}, {Mode: events.ModeDrain, Reason: "fans", From: hour}}}),
	}) + Bookings([]events.BookingView{booking}, now)
	for _, want := range []string{
		"up, set aside, booked", "up, cordon of gpu 2, booked", "n1: set aside until " + localTime(hour) + ", as it could not start joe/a (no disk)\n",
		"n2: drain from " + localTime(hour) + " (fans)\n", "n1 and n2: booked for ann from ", "demo      in force, ends in 1h   " + localTime(1), "n1,n2   ann     root\n",
	} {
		wantText(t, got, want)
	}
}
