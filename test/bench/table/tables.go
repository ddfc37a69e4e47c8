package main

import (
	"fmt"
	"math"
	"strings"
)

// table is a row of headings, and then rows of cells.
type table [][]string

func (t table) String() string {
	var out strings.Builder
	for i, row := range t {
		fmt.Fprintf(&out, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintln(&out, strings.Repeat("|---", len(row))+"|")
		}
	}
	return out.String()
}

// tables returns the tables of docs/performance.md, in the page's order.
func (r results) tables() []table {
	return []table{r.inProcess(), r.growth(), r.contention(), r.batch(), r.live(), r.backgroundWork(), r.capacity(), r.historyPages(), r.historyCosts(), r.dashboard(), r.hardCases(), r.largestInputs()}
}

// These workloads are run at each size. The first two report a rate, and the rest the time of a step.
var (
	workloads = []string{"Fill", "Join", "Churn", "Needle", "Ragged", "ChurnWithAllRules"}
	sizes     = []string{"/nodes=500", usual, "/nodes=50000"}
)

const usual = "/nodes=5000"

func (r results) inProcess() table {
	var tick float64
	for _, workload := range workloads {
		tick = max(tick, r.of(workload+usual, "tick-µs"))
	}
	return table{
		{"In process", "Measured"},
		{"Fill, allocations", rate(r.of("Fill"+usual, "allocations/s"))},
		{"Join, allocations", rate(r.of("Join"+usual, "allocations/s"))},
		{"Churn, p99", micros(r.of("Churn"+usual, "p99-µs"))},
		{"Needle, p99", micros(r.of("Needle"+usual, "p99-µs"))},
		{"Ragged, p99", micros(r.of("Ragged"+usual, "p99-µs"))},
		{"ChurnWithAllRules, p99", micros(r.of("ChurnWithAllRules"+usual, "p99-µs"))},
		{"the longest tick after any of these", micros(tick)},
		{"`why`, in a full cluster, without its forecast", nanos(r.of("Why", "ns/op"))},
		{"the search for fixes, in a full cluster", nanos(r.of("WhyWithFixes", "ns/op"))},
		{"`scale`, in the cluster of Churn, where 3,188 more nodes start all 51,000", nanos(r.of("Scale/backlog", "ns/op"))},
		{"`scale`, there, for nodes too small to start any", nanos(r.of("Scale/useless", "ns/op"))},
		{"`scale`, in a full cluster, for a gang that needs 4,096 more nodes", nanos(r.of("Scale/gang", "ns/op"))},
	}
}

// growth compares the cost of the median step between sizes. A workload that reports a rate gives the cost of one allocation.
func (r results) growth() table {
	rows := table{{"Cost of a step", "500 nodes", "5,000 nodes", "50,000 nodes", "Largest ratio between sizes", "Longest tick at any size"}}
	for _, workload := range workloads {
		row := []string{workload}
		var before, most, tick float64
		for _, size := range sizes {
			cost := r.of(workload+size, "p50-µs")
			if math.IsNaN(cost) {
				cost = 1e6 / r.of(workload+size, "allocations/s")
			}
			if before != 0 {
				most = max(most, cost/before)
			}
			row, before, tick = append(row, micros(cost)), cost, max(tick, r.of(workload+size, "tick-µs"))
		}
		rows = append(rows, append(row, number(most, ""), micros(tick)))
	}
	return rows
}

func (r results) contention() table {
	rows := table{{"Workload", "Median step", "p99", "Longest tick"}}
	for _, w := range []struct{ name, description string }{
		{"Reserved/leaves=1", "churn while requests for whole nodes keep 5,000 reservations, in one leaf"},
		{"Reserved/leaves=100", "the same in 100 leaves, where many of the steps make a reservation"},
		{"Reclaim", "half of the leaves use the whole cluster, and the others take back their shares from about 37,000 victims"},
	} {
		rows = append(rows, []string{w.description, micros(r.of(w.name, "p50-µs")), micros(r.of(w.name, "p99-µs")), micros(r.of(w.name, "tick-µs"))})
	}
	return rows
}

func (r results) batch() table {
	cost := func(name string) string { return nanos(r.of(name, "ns/op")) }
	lengths := func(name string) string {
		return cost("Dependencies/"+name+"/length=1000") + ", " + cost("Dependencies/"+name+"/length=10000") + ", " + cost("Dependencies/"+name+"/length=100000")
	}
	halfLife := func(ordering string) string {
		return cost("HalfLife/"+ordering+"/half_life=0s") + ", " + cost("HalfLife/"+ordering+"/half_life=168h")
	}
	return table{
		{"Workload", "Compared", "Measured"},
		{"submitting 100,000 that wait", "`count`, `indexes`", cost("Array/waits/count") + ", " + cost("Array/waits/indexes")},
		{"submitting 100,000 that all start", "`count`, `indexes`", cost("Array/starts/count") + ", " + cost("Array/starts/indexes")},
		{"the whole life of one request in a chain", "of 1,000, 10,000, 100,000", lengths("chain")},
		{"the same, when the first fails and the rest are skipped", "of 1,000, 10,000, 100,000", lengths("skipped")},
		{"the same, when all wait for the first", "of 1,000, 10,000, 100,000", lengths("fan")},
		{"the mean step of churn, in `fifo` leaves", "no `half_life`, `7d`", halfLife("fifo")},
		{"the same, in `fair` leaves of ten users", "no `half_life`, `7d`", halfLife("fair")},
	}
}

func (r results) live() table {
	rows := table{{"Live", "Allot", "Bare JetStream", "Allot / bare"}}
	for _, name := range r.under("Requests/") {
		format, unit := rate, "requests/s"
		if strings.HasSuffix(name, "/latency") {
			format, unit = millis, "p50-ms"
		}
		allot, bare := r.of(name, unit), r.of(name, "bare-"+unit)
		rows = append(rows, []string{strings.TrimPrefix(name, "Requests/"), format(allot), format(bare), number(allot/bare, "")})
	}
	return rows
}

func (r results) backgroundWork() table {
	rows := table{{"In the background", "Longest wait for `allocated`", "Longest `Submit`"}}
	for _, work := range []string{"nothing", "checkpoint", "scrape", "queries"} {
		rows = append(rows, []string{work, millis(r.of("Stall/"+work, "worst-ms")), millis(r.of("Stall/"+work, "submit-worst-ms"))})
	}
	return rows
}

func (r results) capacity() table {
	return table{
		{"One server", "Measured"},
		{"5,000 nodes: CPU with no inputs, as a share of one core", number(r.of("Idle", "idle-cpu-%"), "%")},
		{"5,000 nodes: CPU with a heartbeat from each every 15 s", number(r.of("Idle", "beating-cpu-%"), "%")},
		{"the most heartbeats, each listing 16 allocations", rate(r.of("Idle", "heartbeats/s"))},
		{"log growth for such a heartbeat", number(r.of("Idle", "stored-B/heartbeat"), " bytes")},
		{"log growth for a heartbeat with no list", number(r.of("Idle", "stored-B/bare-heartbeat"), " bytes")},
		{"log growth for a request and its first decisions", number(r.of("Requests/servers=1/pipelined", "stored-B/request"), " bytes")},
		{"50,000 nodes: heap for one copy of the state", number(r.of("Heap", "heap-MiB"), " MiB")},
		{"50,000 nodes: resident memory just after a start", number(r.of("Start", "rss-MiB"), " MiB")},
		{"50,000 nodes: from start to ready", seconds(r.of("Start", "ready-s"))},
		{"50,000 nodes: copying the state", seconds(r.of("Heap", "clone-s"))},
	}
}

func (r results) hardCases() table {
	rows := table{{"Hard case", "Median step", "Slowest step", "Longest tick after"}}
	for _, name := range r.under("Hunt/") {
		row := []string{strings.ReplaceAll(strings.TrimPrefix(name, "Hunt/"), "_", " ")}
		for _, unit := range []string{"p50-µs", "worst-µs", "tick-µs"} {
			row = append(row, micros(r.of(name, unit)))
		}
		rows = append(rows, row)
	}
	return rows
}

// largestInputs describes a selection from the many workloads of BenchmarkStrain.
func (r results) largestInputs() table {
	rows := table{{"Largest inputs", "Whole workload", "Slowest step"}}
	for _, w := range []struct{ name, description string }{
		{"100,000, prefer hosts, spread", "a request for 100,000 on 5,000 nodes, with 5,000 names in `prefer.hosts`"},
		{"100,000, host in, spread", "the same, with the names in a `host` constraint"},
		{"100,000, 64 constraints, spread", "the same, with 64 constraints"},
		{"32 resources, 30 levels", "the same, with 32 resources, under 30 levels of queues, on 1,000 nodes"},
		{"50 gangs, never fit", "50 gangs of 1,001, one member to a host, on 1,000 nodes, and then 500 small requests"},
		{"50 gangs, of 4,096, all rules", "the same with gangs of 4,096 that are one node short, with reservations and preemption"},
		{"50 gangs, nodes join", "50 gangs of 4,096 wait while 4,095 nodes join"},
		{"20,000 leaves, running", "20,000 requests each make a queue from a template, run, and end"},
		{"20,000 leaves, each at its max", "the same, with each queue at its max"},
		{"10,000 reservations", "10,000 queues want to reserve 1,000 nodes"},
		{"20,000 users", "20,000 users in one queue, at their user limit"},
		{"1,024 GPUs, defrag", "100,000 fractions of GPUs, with `defrag`, on nodes that have 1,024"},
		{"1,000 shared partitions", "a request for 50,000 borrows 1,000 shared partitions"},
		{"100,000 preempted", "a gang of 4,096 and a request for 100,000 preempt in a full cluster"},
	} {
		name := "Strain/" + strings.ReplaceAll(w.name, " ", "_")
		rows = append(rows, []string{w.description, nanos(r.of(name, "ns/op")), micros(r.of(name, "worst-µs"))})
	}
	return rows
}
