package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const output = `goos: linux
BenchmarkFill/nodes=500-2     	       1	    400000 allocations/s	         5.000 tick-µs
BenchmarkFill/nodes=5000-2    	       1	    100000 allocations/s	         5.000 tick-µs
BenchmarkFill/nodes=5000-2    	       1	    201234 allocations/s	         5.000 tick-µs
BenchmarkFill/nodes=5000-2    	       1	    900000 allocations/s	         5.000 tick-µs
BenchmarkFill/nodes=50000-2   	       1	    125000 allocations/s	      1500 tick-µs
BenchmarkChurn/nodes=5000     	       1	        12.29 p50-µs	        43.81 p99-µs
BenchmarkNeedle/nodes=5000-16 	       1	        12.29 p50-µs	      2500 p99-µs
BenchmarkReserved/leaves=1-2 	1	 56 p50-µs	 248 p99-µs	 5000 standing	 63000 tick-µs
BenchmarkRequests/servers=3/batch-2 	1	 20000 bare-requests/s	 5000 requests/s
BenchmarkStall/scrape-2 	1	 29 worst-ms	 1460 submit-worst-ms
BenchmarkPages/live/one_node-2 	1	 1.2 %core	 0.04 cpu-s/open	 210 ms/draw
BenchmarkStrain/50_gangs,_nodes_join-2 	1	 1500000000 ns/op	 24700 worst-µs
`

func TestTablesShowTheMedianOfWhatWasRun(t *testing.T) {
	measured, err := parse(strings.NewReader(output))
	if err != nil {
		t.Fatal(err)
	}
	tables := fmt.Sprint(measured.tables())
	for _, row := range []string{
		"| Fill, allocations | 201,000/s |",
		"| Churn, p99 | 43.8 µs |",
		"| Needle, p99 | 2.5 ms |",
		"| 50,000 nodes: from start to ready | not run |",
		" in one leaf | 56 µs | 248 µs | 63 ms |",
		"| live: one node | 210 ms | 40 ms | 1.2% |",
		"| scrape | 29 ms | 1.46 s |",
		" nodes join | 1.5 s | 24.7 ms |",
		"| servers=3/batch | 5,000/s | 20,000/s | 0.25 |",
		"| Fill | 2.5 µs | 4.97 µs | 8 µs | 1.99 | 1.5 ms |",
	} {
		if !strings.Contains(tables, row) {
			t.Errorf("no row has %q in\n%s", row, tables)
		}
	}
	if _, err := parse(strings.NewReader(output + "FAIL\n")); err == nil {
		t.Error("a failed benchmark went unnoticed")
	}
}

func TestThePageHasEachTableInOrder(t *testing.T) {
	page, err := os.ReadFile("../../../docs/performance.md")
	if err != nil {
		t.Fatal(err)
	}
	rest := string(page)
	for _, printed := range (results{}).tables() {
		headings := printed[:1].String()
		_, after, found := strings.Cut(rest, headings)
		if !found {
			t.Fatalf("this table is missing or out of order:\n%s", headings)
		}
		rest = after
	}
}
