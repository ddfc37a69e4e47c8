package main

import (
	"encoding/csv"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/allot/allot/events"
)

var storedKeys = regexp.MustCompile(`,"chain":"[0-9a-f]{64}","rules":[1-9]\d*}\n`)

// sameDecisions requires replayed and stored decisions to be identical, apart from the chain and rules that each
// stored one must have. The inputs are exported second, so they may end with extra ticks that changed a veto.
func sameDecisions(ts *testscript.TestScript, _ bool, args []string) {
	replayed, stored := slices.Collect(strings.Lines(ts.ReadFile(args[0]))), slices.Collect(strings.Lines(ts.ReadFile(args[1])))
	notVeto := func(line string) bool { return !strings.Contains(line, `"kind":"vetoed"`) }
	if len(stored) == 0 || len(replayed) < len(stored) || slices.ContainsFunc(replayed[len(stored):], notVeto) {
		ts.Fatalf("%d decisions were replayed, and %d stored", len(replayed), len(stored))
	}
	for i, line := range stored {
		if !storedKeys.MatchString(line) || storedKeys.ReplaceAllString(line, "}\n") != replayed[i] {
			ts.Fatalf("replayed: %sstored:   %s", replayed[i], line)
		}
	}
}

// record is a row of a trace, read without the code under test.
type record map[string]string

func (r record) number(column string) int {
	n, _ := strconv.Atoi(r[column])
	return n
}

// readRecords keys the rows by their first column.
func readRecords(ts *testscript.TestScript, path string) map[string]record {
	rows, err := csv.NewReader(strings.NewReader(ts.ReadFile(path))).ReadAll()
	ts.Check(err)
	records := map[string]record{}
	for _, row := range rows[1:] {
		records[row[0]] = record{}
		for i, column := range rows[0] {
			records[row[0]][column] = row[i]
		}
	}
	return records
}

// checkPacking checks the decisions of a load against the trace's own files.
func checkPacking(ts *testscript.TestScript, _ bool, args []string) {
	pods, nodes := readRecords(ts, args[1]), readRecords(ts, args[2])
	podOf := func(id events.RequestID) record { return pods[strings.TrimPrefix(string(id), "joe/")] }
	joined, answered, used := map[string]bool{}, map[string]bool{}, map[string]int{}
	for line := range strings.Lines(ts.ReadFile(args[0])) {
		var d events.Decision
		ts.Check(json.Unmarshal([]byte(line), &d))
		switch fact := d.Fact.(type) {
		case *events.NodeJoined:
			joined[fact.Node] = true
		case *events.Vetoed:
			answered[podOf(fact.Request)["name"]] = true
		case *events.Allocated:
			answered[podOf(fact.Request)["name"]] = true
			checkGrant(ts, podOf(fact.Request), nodes[fact.Node], fact.GPUs, used)
		}
	}
	if len(joined) != len(nodes) || len(answered) != len(pods) {
		ts.Fatalf("%d of %d nodes joined, and %d of %d pods were answered", len(joined), len(nodes), len(answered), len(pods))
	}
}

func checkGrant(ts *testscript.TestScript, pod, node record, devices []int, used map[string]int) {
	take := func(what string, amount, limit int) {
		key := node["sn"] + " " + what
		used[key] += amount
		if used[key] > limit {
			ts.Fatalf("%s takes %s to %d of %d", pod["name"], key, used[key], limit)
		}
	}
	take("cpu", pod.number("cpu_milli"), node.number("cpu_milli"))
	take("memory", pod.number("memory_mib"), node.number("memory_mib"))
	for _, device := range devices {
		take("device "+strconv.Itoa(device), pod.number("gpu_milli"), 1000)
	}
	if len(devices) != pod.number("num_gpu") || len(devices) > 0 && slices.Max(devices) >= node.number("gpu") {
		ts.Fatalf("%v got the devices %v of %v", pod, devices, node)
	}
	if spec := pod["gpu_spec"]; spec != "" && !slices.Contains(strings.Split(spec, "|"), node["model"]) {
		ts.Fatalf("%v got a %s", pod, node["model"])
	}
}
