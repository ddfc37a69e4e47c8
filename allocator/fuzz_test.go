package allocator_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit/checker"
)

// natsMessageBytes is NATS's default limit on a message, less room for its headers.
const natsMessageBytes = 1<<20 - 4<<10

// FuzzStep gives one more input to a busy cluster, and then a late tick.
func FuzzStep(f *testing.F) {
	log := readLog(f, goldenLogs(f)[0])
	before := replay(0, log[:len(log)/2])
	busy := allocator.New()
	must(f, before.goesOn(busy, 0, len(before.inputs)))
	for _, m := range log[len(log)/2:] {
		f.Add(m.Subject, m.Data)
	}
	f.Fuzz(func(t *testing.T, subject string, data []byte) {
		a, at := busy.Clone(), busy.Position()
		in := events.Message{Seq: at.Seq + 1, Time: at.Time, Subject: subject, Data: data}.Decode()
		step := a.Step(in)
		if isRejection(step) {
			must(t, changesNothing(busy, in))
		}
		late := a.Step(events.Input{Seq: at.Seq + 2, Time: at.Time + 3_600_000, Kind: events.InputTick, Body: &events.Tick{}})
		must(t, cmp.Or(check(checker.New(), slices.Concat(before.steps...), step, late), a.CheckSettled(late), publishable(step)))
	})
}

// publishable checks that each decision fits one message, and that a reader gets back what was written.
func publishable(step []events.Decision) error {
	for _, d := range step {
		data := d.Encode()
		if len(data) > natsMessageBytes {
			return fmt.Errorf("a decision of the kind %s has %d bytes", d.Fact.Kind(), len(data))
		}
		if read, err := events.DecodeDecision(data); err != nil || !slices.Equal(read.Encode(), data) {
			return fmt.Errorf("a decision of the kind %s does not read back: %w", d.Fact.Kind(), err)
		}
	}
	return nil
}

// filled returns a JSON body of nearly limit bytes, in which items take the place of %s.
func filled(limit int, frame string, item func(i int) string) []byte {
	var items []string
	for size := len(frame); size+len(item(len(items))) < limit; {
		items = append(items, item(len(items)))
		size += len(items[len(items)-1]) + 1
	}
	return fmt.Appendf(nil, frame, strings.Join(items, ","))
}

func longName(i int) string { return fmt.Sprintf("%0253d", i) }

func TestDecisionsFitOneMessageAtTheLimits(t *testing.T) {
	numbered := func(format string) func(int) string { return func(i int) string { return fmt.Sprintf(format, i) } }
	a := allocator.New()
	var resources, constraints []string
	for i := range events.MaxResourceNames {
		resources = append(resources, fmt.Sprintf(`"%s":0.5`, longName(i)))
		constraints = append(constraints, fmt.Sprintf(`{"attribute":"%s","limit":1},{"attribute":"%s","in":""}`, longName(i), longName(-i-1)))
	}
	ask := `"resources":{` + strings.Join(resources, ",") + `}`
	constrained := `"id":"a",` + ask + `,"constraints":[` + strings.Join(constraints[1:], ",") + `,{"attribute":"a","in":[%s]}]}`
	// Every queue above a deep leaf stops every resource, and each of those limits has the queue's long path.
	deep, path := `{"name":"leaf"}`, "leaf"
	for i := range 29 {
		deep, path = fmt.Sprintf(`{"name":"%s","max":"0%%","queues":[%s]}`, longName(i), deep), longName(i)+"."+path
	}
	for _, c := range []struct {
		name, subject string
		body          []byte
		want          events.Kind
	}{
		{"attributes", "heartbeat." + longName(0), filled(events.MaxBodyBytes, `{`+ask+`,"attributes":{%s}}`, numbered(`"%d":""`)), events.KindNodeJoined},
		{"payload", "request." + longName(0), filled(events.MaxBodyBytes, `{"id":"a",`+ask+`,"payload":"%s"}`, numbered("%d")), events.KindAllocated},
		{"constraints", "request.ann", filled(events.MaxBodyBytes, "{"+constrained, numbered(`"%d"`)), events.KindVetoed},
		{"unknown key", "request.ann", filled(events.MaxBodyBytes, `{"%s":1}`, numbered(`é%d`)), events.KindRejected},
		{"subject", strings.Repeat("é", 1<<20), nil, events.KindRejected},
		{"queues", "config.root", filled(events.MaxConfigBytes, `{"queues":[{"name":"default"},%s]}`, numbered(`{"name":"q%d"}`)), events.KindConfigured},
		{"weights", "config.root", filled(events.MaxConfigBytes, `{"queues":[{"name":"default","user_weights":{%s}}]}`, numbered(`"%x":0.5`)), events.KindRejected},
		{"deep queues", "config.root", []byte(`{"queues":[{"name":"default"},` + deep + `]}`), events.KindConfigured},
		{"limits", "request.bob", filled(events.MaxBodyBytes, `{"queue":"`+path+`",`+constrained, numbered(`"%d"`)), events.KindVetoed},
	} {
		step := a.Step(events.Message{Seq: a.Position().Seq + 1, Subject: "allot.in." + c.subject, Data: c.body}.Decode())
		if got := step[len(step)-1].Fact; got.Kind() != c.want {
			t.Errorf("%s: got %.300s, want %s", c.name, showFact(got), c.want)
		}
		if err := publishable(step); err != nil {
			t.Errorf("%s: %v", c.name, err)
		}
	}
}

func TestBatchDecisionsFitOneMessage(t *testing.T) {
	c := newEmptyCluster(t, 0, events.Config{})
	send := func(sender string, body events.Body) events.Fact {
		step := c.Try(c.now, sender, body)
		must(t, publishable(step))
		return step[len(step)-1].Fact
	}
	// A short name stands for a long one.
	send(longName(0), &events.Request{ID: "a", Resources: shape(1, 1)})
	after := slices.Repeat([]events.Dependency{{Request: "a"}}, events.MaxDependencies)
	if got := send(longName(0), &events.Request{ID: "b", Resources: shape(1, 1), After: after}); got.Kind() != events.KindRejected {
		t.Errorf("a long after: got %.300s", showFact(got))
	}
	var failed events.Indexes
	for i := range events.MaxCount {
		failed.Append(99_999_999 - 2*(events.MaxCount-i))
	}
	finished := &events.Finished{Request: events.NewRequestID(longName(0), longName(1)), Tally: &events.Tally{FailedIndexes: failed.String()}}
	must(t, publishable([]events.Decision{{N: 1, Last: true, Fact: finished}}))
	if _, err := events.ParseIndexes("100000000"); err == nil {
		t.Error("an index of nine digits was accepted")
	}
}
