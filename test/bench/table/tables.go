package main

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// quantity is a kind of figure.
type quantity struct {
	format func(float64) string
	// rising is true if more is better.
	rising bool
}

var (
	rate         = quantity{withUnit("/s"), true}
	micros       = quantity{format: duration}
	milliseconds = quantity{format: func(v float64) string { return duration(v * 1e3) }}
	seconds      = quantity{format: func(v float64) string { return duration(v * 1e6) }}
	percent      = quantity{format: withUnit("%")}
	mebibytes    = quantity{format: func(v float64) string { return humanize.IBytes(uint64(v * (1 << 20))) }}
	ratio        = quantity{format: withUnit("")}
)

func withUnit(unit string) func(float64) string {
	return func(v float64) string {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64) // three digits are more than noise leaves
		return humanize.Commaf(rounded) + unit
	}
}

func duration(micros float64) string {
	switch {
	case micros >= 1e6:
		return withUnit(" s")(micros / 1e6)
	case micros >= 1e3:
		return withUnit(" ms")(micros / 1e3)
	}
	return withUnit(" µs")(micros)
}

func (q quantity) show(v float64) string {
	if math.IsNaN(v) {
		return "not run"
	}
	return q.format(v)
}

func (q quantity) meets(v, bound float64) bool {
	return v == bound || !math.IsNaN(v) && v > bound == q.rising
}

// target is a row of the first table. An aim of 0 is none.
type target struct {
	measure, peer string
	quantity
	measured, must, aim float64
}

func (t target) cells() []string {
	aim, verdict := "", "MISSED"
	if t.meets(t.measured, t.must) {
		verdict = "met"
	}
	if t.aim != 0 {
		if aim = t.show(t.aim); t.meets(t.measured, t.aim) {
			verdict = "aim met"
		}
	}
	return []string{t.measure, t.peer, t.show(t.must), aim, t.show(t.measured), verdict}
}

// The workloads that are run at three sizes. The first two report a rate, and the rest the time of a step.
var (
	workloads = []string{"Fill", "Join", "Churn", "Needle", "Ragged", "ChurnWithAllRules"}
	sizes     = []string{"/nodes=500", usual, "/nodes=50000"}
)

const usual = "/nodes=5000"

func (r results) targets() []target {
	const one = "Requests/servers=1/"
	var tick, stall float64
	for _, workload := range workloads {
		tick = max(tick, r.of(workload+usual, "tick-µs"))
	}
	for _, chore := range []string{"checkpoint", "scrape", "queries"} {
		stall = max(stall, r.of("Stall/"+chore, "worst-ms"))
	}
	during := "live, the longest wait during a checkpoint, a scrape or long queries (with none, " + milliseconds.show(r.of("Stall/nothing", "worst-ms")) + ")"
	return []target{
		{"fill, allocations", "2,800 to 3,400/s", rate, r.of("Fill"+usual, "allocations/s"), 150_000, 300_000},
		{"the same requests waiting, and the nodes then joining", "", rate, r.of("Join"+usual, "allocations/s"), 100_000, 300_000},
		{"churn, p99", "9 to 16 ms", micros, r.of("Churn"+usual, "p99-µs"), 200, 50},
		{"needle, p99", "915 ms", micros, r.of("Needle"+usual, "p99-µs"), 200, 50},
		{"ragged, p99", "", micros, r.of("Ragged"+usual, "p99-µs"), 1000, 200},
		{"churn with all rules, p99", "", micros, r.of("ChurnWithAllRules"+usual, "p99-µs"), 2000, 500},
		{"the longest tick in any of these", "", micros, tick, 50_000, 10_000},
		{"CPU of an idle server with 51,000 waiting", "60 to 90%", percent, r.of("Idle", "idle-cpu-%"), 1, 0},
		{"live, requests published singly", "", rate, r.of(one+"pipelined", "requests/s"), 2000, 0},
		{"live, with the client's batch call", "", rate, r.of(one+"batch", "requests/s"), 10_000, 0},
		{"live, unloaded: p50 from submit to `allocated`", "", milliseconds, r.of(one+"latency", "p50-ms"), 5, 2},
		{during, "", milliseconds, stall, 50, 0},
		{"50,000 nodes, 800,000 running and 1,000,000 waiting: heap", "", mebibytes, r.of("Heap", "heap-MiB"), 2048, 1024},
		{"the same: from start to ready", "", seconds, r.of("Start", "ready-s"), 20, 5},
	}
}

func (r results) print(w io.Writer) error {
	targets := [][]string{{"Measure", "YuniKorn, as stated", "Must", "Aim", "Measured", ""}}
	for _, t := range r.targets() {
		targets = append(targets, t.cells())
	}
	var out strings.Builder
	for _, table := range [][][]string{targets, r.live(), r.growth(), r.hunts()} {
		out.WriteString("\n")
		for i, row := range table {
			fmt.Fprintf(&out, "| %s |\n", strings.Join(row, " | "))
			if i == 0 {
				fmt.Fprintln(&out, strings.Repeat("|---", len(row))+"|")
			}
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (r results) live() [][]string {
	rows := [][]string{{"Live", "Allot", "Bare JetStream", "Allot / bare"}}
	for _, name := range r.under("Requests/") {
		q, unit := rate, "requests/s"
		if strings.HasSuffix(name, "/latency") {
			q, unit = milliseconds, "p50-ms"
		}
		allot, bare := r.of(name, unit), r.of(name, "bare-"+unit)
		rows = append(rows, []string{strings.TrimPrefix(name, "Requests/"), q.show(allot), q.show(bare), ratio.show(allot / bare)})
	}
	return rows
}

// growth compares the usual cost of a step, which for a rate is that of one allocation.
func (r results) growth() [][]string {
	rows := [][]string{{"Cost of a step", "A tenth", "Usual", "Ten times", "Most growth for a tenfold", "Longest tick at any size"}}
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
			row, before, tick = append(row, micros.show(cost)), cost, max(tick, r.of(workload+size, "tick-µs"))
		}
		rows = append(rows, append(row, ratio.show(most), micros.show(tick)))
	}
	return rows
}

func (r results) hunts() [][]string {
	rows := [][]string{{"Hunt", "Median step", "Slowest step", "Longest tick after"}}
	for _, name := range r.under("Hunt/") {
		row := []string{strings.ReplaceAll(strings.TrimPrefix(name, "Hunt/"), "_", " ")}
		for _, unit := range []string{"p50-µs", "worst-µs", "tick-µs"} {
			row = append(row, micros.show(r.of(name, unit)))
		}
		rows = append(rows, row)
	}
	return rows
}
