package projector_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/events"
)

func TestMoreNodesHelpOnlyIfTheConstraintsLeaveAPlace(t *testing.T) {
	t.Parallel()
	const cluster = fullNode + `heartbeat n2 {"resources": {"cpu": 1}, "attributes": {"rack": "r2"}}
		`
	const gangOf3 = `, "gang": true, "count": 3`
	on := func(attribute string, rules ...string) string {
		return `{"attribute": "` + attribute + `", ` + strings.Join(rules, `}, {"attribute": "`+attribute+`", `) + "}"
	}
	for _, c := range []struct {
		constraints, more string
		helps             bool
	}{
		{on("host", `"in": ["n1"]`), "", false},
		{on("host", `"in": ["n1", "n9"]`), "", true},
		{on("host", `"in": ["no such name"]`), "", false},
		{on("host", `"in": ["n1", "n9"]`, `"not_in": ["n9"]`), "", false},
		{on("host", `"in": ["n8"]`, `"in": ["n9"]`), "", false},
		{on("host", `"not_in": ["n2"]`), "", true},
		{on("host", `"exists": false`), "", false},
		{on("host", `"same": true`), `, "count": 2`, false},
		{on("host", `"same": true`), gangOf3, true},
		{on("host", `"in": ["n8", "n9"]`), gangOf3, true},
		{on("host", `"in": ["n8", "n9"]`, `"limit": 1`), gangOf3, false},
		{on("host", `"in": ["n2", "n8", "n9"]`, `"limit": 1`), gangOf3, true},
		{on("host", `"same": true`, `"limit": 2`), gangOf3, false},
		{on("rack", `"in": ["r1"]`), "", true},
		{on("rack", `"in": ["r1"]`, `"not_in": ["r1"]`), "", false},
		{on("rack", `"in": ["r1"]`, `"in": ["r3"]`), "", true}, // a node may be in both
		{on("rack", `"exists": false`), "", true},
		{on("rack", `"exists": false`, `"exists": true`), "", false},
		{on("rack", `"exists": false`, `"in": ["r1"]`), "", false},
		{on("rack", `"exists": false`, `"same": true`), "", false},
		{on("rack", `"exists": false`, `"limit": 1`), "", false},
		{on("rack", `"in": ["r1", "r2"]`, `"limit": 1`), gangOf3, false},
		{on("rack", `"in": ["r2"]`, `"limit": 1`), `, "count": 2`, false},
		{on("rack", `"same": true`, `"limit": 2`), gangOf3, false},
	} {
		request := fmt.Sprintf(`request joe {"id": "a", "resources": {"cpu": 1}, "constraints": [%s]%s}`, c.constraints, c.more)
		a := clusterOf(t, cluster+request)
		why, err := viewsOf(a, "joe").Fixes(t.Context(), "joe/a")
		if err != nil || why.Findings == nil {
			t.Fatalf("%s: got %+v, %v", request, why, err)
		}
		row := demandOf(t, a, events.DemandQuery{})[0]
		if why.MoreNodesHelp != c.helps || row.MoreNodesHelp != c.helps {
			t.Errorf("%s: more nodes help is %v in why, and %v in demand", request, why.MoreNodesHelp, row.MoreNodesHelp)
		}
		if !c.helps && slices.ContainsFunc(why.Fixes.Fixes, func(f events.Fix) bool { return strings.HasPrefix(f.Text, "add ") }) {
			t.Errorf("%s: a fix adds nodes: %+v", request, why.Fixes)
		}
	}
}

func TestHelpedIsCountedTogether(t *testing.T) {
	t.Parallel()
	queues := func(json string) string { return `config root {"queues": [` + json + "]}\n" }
	ask := func(user, id string, cpu int, more string) string {
		return fmt.Sprintf(`request %s {"id": "%s", "resources": {"cpu": %d}%s}`+"\n", user, id, cpu, more)
	}
	five := ask("joe", "a", 4, "") + ask("joe", "b", 4, "") + ask("joe", "c", 4, "") + ask("ann", "d", 4, "") + ask("ann", "e", 4, "")
	maxOf8 := queues(`{"name": "default", "max": {"cpu": 8}}`)
	pinned := `, "constraints": [{"attribute": "host", "in": ["n1"]}]`
	for _, c := range []struct {
		name, inputs string
		want         []string
	}{
		{"a max", maxOf8 + five, []string{"root.default 2/5 queue_max"}},
		{"a max, with running work", maxOf8 + fullNode + five, []string{"root.default 1/5 queue_max"}},
		{"two shapes", maxOf8 + ask("joe", "a", 3, `, "count": 3`) + ask("joe", "b", 1, `, "count": 4`), []string{"root.default 2/3 queue_max", "root.default 2/4 queue_max"}},
		{"whole gangs", maxOf8 + ask("joe", "a", 1, `, "count": 5, "gang": true`) + ask("joe", "b", 1, `, "count": 5, "gang": true`), []string{"root.default 5/10 queue_max"}},
		{"a parent's max", queues(`{"name": "p", "max": {"cpu": 8}, "queues": [{"name": "x"}, {"name": "y"}]}`) +
			ask("joe", "a", 1, `, "count": 9, "queue": "x"`) + ask("joe", "b", 1, `, "count": 9, "queue": "y"`), []string{"root.p.x 4/9 queue_max", "root.p.y 4/9 queue_max"}},
		{"a percent max", queues(`{"name": "default", "max": "10%"}`) + `heartbeat n1 {"resources": {"cpu": 4}}` + "\n" + five, []string{"root.default 5/5 queue_max"}},
		{"a percent max, on a host with room", queues(`{"name": "default", "max": "10%"}`) + `heartbeat n1 {"resources": {"cpu": 8}}` + "\n" +
			ask("joe", "a", 4, `, "count": 3`+pinned), []string{"root.default 2/3 queue_max"}},
		{"max_running", fullNode + ask("joe", "a", 1, `, "count": 9, "max_running": 2`), []string{"root.default 2/9 max_running"}},
		{"max_running_apps", queues(`{"name": "default", "max_running_apps": 3}`) + fullNode + five, []string{"root.default 2/5 app_limit"}},
		{"a user limit", queues(`{"name": "default", "capacity": {"cpu": 4}, "user_limit_factor": 1}`) + five, []string{"root.default 4/5 user_limit"}},
		{"strict order", queues(`{"name": "default", "ordering": "strict", "max": {"cpu": 8}}`) + ask("joe", "a", 3, `, "count": 3`) + ask("joe", "b", 1, ""),
			[]string{"root.default 0/1 strict_order", "root.default 2/3 queue_max"}},
		{"strict order, behind a full host", queues(`{"name": "default", "ordering": "strict"}`) + fullNode + ask("joe", "a", 1, pinned) + ask("joe", "b", 1, `, "count": 2`),
			[]string{"root.default 0/1", "root.default 0/2 strict_order"}},
		{"no limit", fullNode + five, []string{"root.default 5/5"}},
	} {
		a := clusterOf(t, c.inputs)
		var got []string
		for _, d := range demandOf(t, a, events.DemandQuery{}) {
			row := fmt.Sprintf("%s %d/%d", d.Queue, d.Helped, d.Pending)
			for _, limit := range d.Limits {
				row += " " + string(limit.Code)
			}
			got = append(got, row)
			if !slices.ContainsFunc(demandOf(t, a, events.DemandQuery{Queue: d.Queue}), func(other events.Demand) bool { return other.Helped == d.Helped }) {
				t.Errorf("%s: asking for %s alone changes its row", c.name, d.Queue)
			}
		}
		if diff := cmp.Diff(c.want, slices.Sorted(slices.Values(got))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}
