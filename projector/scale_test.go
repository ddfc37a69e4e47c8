package projector_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/test/workload"
)

type byVerdict = map[events.Verdict]int

// addNodes sends ordinary heartbeats, one after another, and returns the outcome as of the last node that started anything.
func addNodes(a *allocator.Allocator, shape events.NodeShape, count int) events.Scaling {
	s := events.Scaling{StillWait: waitingIn(a)}
	for i := range count {
		for _, d := range a.Try(a.Position().Time, fmt.Sprintf("zz-%06d", i), shape.Heartbeat()) {
			if _, started := d.Fact.(*events.Allocated); started {
				s.Nodes, s.Start = i+1, s.Start+1
			}
		}
		if s.Nodes == i+1 {
			s.StillWait = waitingIn(a)
		}
	}
	return s
}

func waitingIn(a *allocator.Allocator) byVerdict {
	waiting := byVerdict{}
	for _, r := range a.Requests(0) {
		if r.Pending > 0 {
			waiting[r.Verdict] += r.Pending
		}
	}
	return waiting
}

// checkScale asks for a scaling, and holds it to what heartbeats do, for as many nodes and for some more.
func checkScale(t *testing.T, a *allocator.Allocator, q events.ScaleQuery, more int) (*events.ScaleReply, string) {
	reply, err := viewsOf(a, "").Scale(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	tried := reply.Nodes + more
	if q.Max > 0 {
		tried = min(tried, q.Max)
	}
	said := events.Scaling{Nodes: reply.Nodes, Start: reply.Start, StillWait: reply.StillWait}
	return reply, cmp.Diff(addNodes(a.Clone(), reply.Shape, tried), said)
}

func TestTheNodesThatScaleNamesStartWhatItSays(t *testing.T) {
	t.Parallel()
	seen := map[string]int{"none": 0, "several": 0, "some still wait": 0, "empty nodes": 0}
	for seed := range *trialSeeds {
		a, random := allocator.New(), rand.New(rand.NewPCG(seed, 0))
		var nodes []string
		workload.Generate(seed, func(in events.Input) []events.Decision {
			decisions := a.Step(in)
			if in.Kind == events.InputHeartbeat {
				nodes = append(nodes, in.Sender)
			}
			// After a rejected input, work may be due to start with no new node.
			if in.Seq%20 != 0 || len(nodes) == 0 || len(decisions) > 0 && decisions[len(decisions)-1].Fact.Kind() == events.KindRejected {
				return decisions
			}
			q := events.ScaleQuery{Like: nodes[random.IntN(len(nodes))], Max: 500}
			if node, _, _ := a.Node(q.Like); len(node.Resources)+len(node.Withdrawn) == 0 || random.IntN(3) == 0 {
				q.Like, q.Resources = "", events.Resources{events.CPU: events.Unit << random.IntN(5), events.Memory: events.GiB << random.IntN(7)}
			}
			reply, diff := checkScale(t, a, q, 80)
			if diff != "" {
				t.Fatalf("seed %d, after input %d, %+v (-heartbeats +scale):\n%s", seed, in.Seq, reply.Shape, diff)
			}
			for kind, holds := range map[string]bool{"none": reply.Nodes == 0, "several": reply.Nodes > 1, "some still wait": reply.Nodes > 0 && len(reply.StillWait) > 0, "empty nodes": reply.Empty > 0} {
				if holds {
					seen[kind]++
				}
			}
			return decisions
		})
	}
	for kind, count := range seen {
		if count == 0 {
			t.Errorf("no answer had %s: %v", kind, seen)
		}
	}
}

// clusterOf decides some lines of the form "KIND SENDER JSON", all at one moment.
func clusterOf(t *testing.T, lines string) *allocator.Allocator {
	a := allocator.New()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		words := strings.SplitN(strings.TrimSpace(line), " ", 3)
		subject := events.DefaultCluster.InputSubject(events.InputKind(words[0]), words[1])
		for _, d := range a.Step(events.Message{Seq: a.Position().Seq + 1, Time: 1000, Subject: subject, Data: []byte(words[2])}.Decode()) {
			if rejected, ok := d.Fact.(*events.Rejected); ok {
				t.Fatalf("%s: %s", line, rejected.Message)
			}
		}
	}
	return a
}

const fullNode = `heartbeat n1 {"resources": {"cpu": 4}, "attributes": {"rack": "r1", "address": "10.0.0.1", "agent_id": "x"}}
	request bob {"id": "fill", "resources": {"cpu": 4}}
	`

func TestScale(t *testing.T) {
	t.Parallel()
	const fourCPU = `{"resources": {"cpu": 4}}`
	for _, c := range []struct {
		name, inputs, query string
		want                events.Scaling
	}{
		{"nothing waits", fullNode, fourCPU, events.Scaling{}},
		{"an empty cluster", `request joe {"id": "a", "count": 9, "resources": {"cpu": 1}}`, fourCPU, events.Scaling{Nodes: 3, Start: 9}},
		{"too small a node", `request joe {"id": "a", "resources": {"cpu": 5}}`, fourCPU, events.Scaling{StillWait: byVerdict{"never_fits": 1}}},
		{"a large gang", fullNode + `request joe {"id": "a", "count": 300, "gang": true, "resources": {"cpu": 4}}`, fourCPU, events.Scaling{Nodes: 300, Start: 300}},
		{"like a node that has stopped", `heartbeat n1 {"resources": {"cpu": 4}}
			heartbeat n1 {"resources": {}}
			request joe {"id": "a", "resources": {"cpu": 4}}`, `{"like": "n1"}`, events.Scaling{Nodes: 1, Start: 1}},
		{"a gang past max", fullNode + `request joe {"id": "a", "count": 8, "gang": true, "resources": {"cpu": 4}}`, `{"like": "n1", "max": 5}`,
			events.Scaling{More: true, StillWait: byVerdict{"never_fits": 8}}},
		{"exactly max", `request joe {"id": "a", "count": 2, "resources": {"cpu": 4}}`, `{"resources": {"cpu": 4}, "max": 2}`, events.Scaling{Nodes: 2, Start: 2}},
		{"an absolute max", `config root {"queues": [{"name": "default", "max": {"cpu": 8}}]}
			request joe {"id": "a", "count": 5, "resources": {"cpu": 4}}`, fourCPU, events.Scaling{Nodes: 2, Start: 2, StillWait: byVerdict{"limit": 3}}},
		{"a percent max", `config root {"queues": [{"name": "default", "max": "1%"}]}
			request joe {"id": "a", "count": 3, "resources": {"cpu": 4}}`, fourCPU, events.Scaling{Nodes: 300, Start: 3, Empty: 297}},
		{"a user limit that grows", `config root {"queues": [{"name": "default", "user_limit_factor": 0.01}]}
			request joe {"id": "a", "count": 2, "resources": {"cpu": 4}}`, fourCPU, events.Scaling{Nodes: 100, Start: 2, Empty: 98}},
		{"one for each host", `request joe {"id": "a", "count": 5, "resources": {"cpu": 1}, "constraints": [{"attribute": "host", "limit": 1}]}`,
			fourCPU, events.Scaling{Nodes: 5, Start: 5}},
		{"two for each rack", fullNode + `request joe {"id": "a", "count": 5, "resources": {"cpu": 4}, "constraints": [{"attribute": "rack", "limit": 2}]}`,
			`{"like": "n1"}`, events.Scaling{Nodes: 2, Start: 2, StillWait: byVerdict{"no_room": 3}}},
		{"another rack", fullNode + `request joe {"id": "a", "resources": {"cpu": 4}, "constraints": [{"attribute": "rack", "in": ["r2"]}]}`,
			`{"like": "n1", "attributes": {"rack": "r2"}}`, events.Scaling{Nodes: 1, Start: 1}},
		{"what is a node's own", fullNode + `request joe {"id": "a", "resources": {"cpu": 4}, "constraints": [{"attribute": "host", "in": ["n1"]}]}
			request joe {"id": "b", "resources": {"cpu": 4}, "constraints": [{"attribute": "address", "in": ["10.0.0.1"]}]}
			request joe {"id": "c", "resources": {"cpu": 4}, "constraints": [{"attribute": "agent_id", "in": ["x"]}]}
			request joe {"id": "d", "resources": {"cpu": 4}}
			maintenance root {"node": "n1", "mode": "cordon"}`, `{"like": "n1"}`, events.Scaling{Nodes: 1, Start: 1, StillWait: byVerdict{"no_room": 3}}},
		{"a soft wait", fullNode + `request joe {"id": "a", "resources": {"cpu": 4}, "prefer": {"hosts": ["n1"]}}`,
			fourCPU, events.Scaling{Later: 1, StillWait: byVerdict{"no_room": 1}}},
		{"a borrower", `config root {"borrow_wait": 0, "shared_partitions": ["spot"]}
			request joe {"id": "a", "count": 2, "resources": {"cpu": 4}}`, `{"resources": {"cpu": 4}, "partition": "spot"}`, events.Scaling{Nodes: 2, Start: 2}},
		{"blocked work", fullNode + `request bob {"id": "a", "count": 2, "resources": {"cpu": 4}, "after": [{"request": "fill"}]}`,
			fourCPU, events.Scaling{StillWait: byVerdict{"blocked": 2}}},
	} {
		q, err := events.DecodeQuery(events.QueryScale, []byte(c.query))
		if err != nil {
			t.Fatal(c.name, err)
		}
		if c.want.StillWait == nil {
			c.want.StillWait = byVerdict{}
		}
		reply, diff := checkScale(t, clusterOf(t, c.inputs), *q.(*events.ScaleQuery), 150)
		if diff += cmp.Diff(c.want, reply.Scaling); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}

// shortOfTime has a deadline that has passed, and is not done.
type shortOfTime struct{ context.Context }

func (shortOfTime) Deadline() (time.Time, bool) { return time.Unix(1, 0), true }

func TestScaleSaysWhenItRanShortOfTime(t *testing.T) {
	a := clusterOf(t, fullNode+`request joe {"id": "a", "resources": {"cpu": 4}}`)
	reply, err := viewsOf(a, "").Scale(shortOfTime{t.Context()}, events.ScaleQuery{Like: "n1"})
	if err != nil || reply.Nodes != 0 || !reply.More {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestScaleTakesItsParametersFromAURL(t *testing.T) {
	want := &events.ScaleQuery{Resources: events.Resources{"cpu": 8 * events.Unit, "memory": 32 * events.GiB}, Attributes: events.Map[events.Values]{"rack": {"r1"}}}
	for _, parameters := range []map[string][]string{
		{"resources": {"cpu=8,memory=32Gi"}, "attributes": {"rack=r1"}},
		{"resources": {`{"cpu": 8, "memory": "32Gi"}`}, "attributes": {`{"rack": ["r1"]}`}},
	} {
		if got, err := events.DecodeURLQuery(events.QueryScale, parameters); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%v: got %+v, %v", parameters, got, err)
		}
	}
}

func TestScaleRefusesWhatNoNodeCouldBe(t *testing.T) {
	asker := projector.Offline(clusterOf(t, fullNode)).As("")
	for body, key := range map[string]string{
		`{}`:                        "resources",
		`{"resources": {"cpu": 0}}`: "resources",
		`{"like": "n2"}`:            "like",
		`{"like": "n1", "resources": {"cpu": 1}}`:     "like",
		`{"resources": {"gpu": 0.5}}`:                 "resources.gpu",
		`{"like": "n1", "attributes": {"host": "x"}}`: "attributes.host",
		`{"like": "n1", "max": 100001}`:               "max",
	} {
		q, err := events.DecodeQuery(events.QueryScale, []byte(body))
		if err == nil {
			_, err = asker.Ask(t.Context(), q)
		}
		if _, refused := errors.AsType[*events.Error](err); !refused || !slices.Contains(strings.Split(err.Error(), ": "), key) {
			t.Errorf("%s: got %v, want a refusal of %s", body, err, key)
		}
	}
}
