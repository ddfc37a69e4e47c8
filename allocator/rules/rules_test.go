package rules

import (
	"os"
	"testing"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

func TestChecksDeclareWhatTheIndexesNeed(t *testing.T) {
	for _, c := range checks {
		_, missing := os.Stat(string(c.Code) + ".go")
		for fault, is := range map[string]bool{
			"has no file of its name":                        missing != nil,
			"is woken by nothing":                            c.Wakes == 0,
			"is for eligibility, and needs other wakes":      c.Kind == Eligibility && c.Wakes != NodeDescribed,
			"is woken by its app, and does not read the app": c.Wakes&AppFreed != 0 && c.Reads&ReadsApp == 0,
			"has only one of WaitEnds and WaitEnded":         (c.WaitEnds != nil) != (c.Wakes&WaitEnded != 0),
			"is a soft wait that never ends":                 c.Kind == SoftWait && c.WaitEnds == nil,
			"is for room, which preemption cannot clear":     c.Kind == Room && c != &insufficient && c != &reserved,
		} {
			if is {
				t.Errorf("the check %s %s", c.Code, fault)
			}
		}
	}
}

func TestLimitsDeclareWhatTheIndexesNeed(t *testing.T) {
	for _, l := range limits {
		want := AnyDecision
		if l.WaitEnds != nil {
			want = WaitEnded
		}
		if l.Wakes != want {
			t.Errorf("the limit %s has the wakes %b, and needs %b", l.Code, l.Wakes, want)
		}
	}
}

func TestKeysDifferJustInWhatIsRead(t *testing.T) {
	for reads, change := range map[Reads]func(*events.Accepted){
		ReadsPartition:   func(r *events.Accepted) { r.Partition = "gpu" },
		ReadsLeaf:        func(r *events.Accepted) { r.Queue = "root.b" },
		ReadsUser:        func(r *events.Accepted) { r.Request = "bob/second" },
		ReadsApp:         func(r *events.Accepted) { r.App = "other" },
		ReadsPriority:    func(r *events.Accepted) { r.Priority = 1 },
		ReadsExpectedRun: func(r *events.Accepted) { r.Estimate = 1e9 },
		ReadsGangSize:    func(r *events.Accepted) { r.Gang = true },
		ReadsDebtLimit:   func(r *events.Accepted) { r.Count = 5000 },
	} {
		s := state.New(events.Config{Queues: []events.Queue{{Name: "a"}, {Name: "b"}}}.WithDefaults())
		first := events.Accepted{
			Request: "ann/first", Queue: "root.a", App: "app", Partition: events.DefaultPartition, Count: 2, Resources: events.Resources{events.CPU: 1},
		}
		twin, second := first, first
		twin.Request, second.Request = "ann/twin", "ann/second"
		change(&second)
		for i, r := range []*events.Accepted{&first, &twin, &second} {
			s.Apply(&events.Decision{N: uint64(i + 1), Fact: r})
		}
		key := func(r events.Accepted, reads Reads) Key {
			return KeyOf(s, s.Request(s.FindRequest(r.Request)), 0, 0, reads)
		}
		if key(first, reads) != key(twin, reads) || key(first, 0) != key(second, 0) {
			t.Errorf("reads %b: requests that differ in nothing that is read have different keys", reads)
		}
		if key(first, reads) == key(second, reads) {
			t.Errorf("reads %b: requests that differ in that have the same key", reads)
		}
	}
}
