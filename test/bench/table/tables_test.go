package main

import (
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
BenchmarkRequests/servers=3/batch-2 	1	 20000 bare-requests/s	 5000 requests/s
`

func TestTablesJudgeTheMedianOfWhatWasRun(t *testing.T) {
	measured, err := parse(strings.NewReader(output))
	var tables strings.Builder
	if err != nil || measured.print(&tables) != nil {
		t.Fatal(err)
	}
	for _, row := range []string{
		"| 150,000/s | 300,000/s | 201,000/s | met |",
		"| 200 µs | 50 µs | 43.8 µs | aim met |",
		"| 200 µs | 50 µs | 2.5 ms | MISSED |",
		"| 20 s | 5 s | not run | MISSED |",
		"| servers=3/batch | 5,000/s | 20,000/s | 0.25 |",
		"| Fill | 2.5 µs | 4.97 µs | 8 µs | 1.99 | 1.5 ms |",
	} {
		if !strings.Contains(tables.String(), row) {
			t.Errorf("no row has %q in%s", row, &tables)
		}
	}
	if _, err := parse(strings.NewReader(output + "FAIL\n")); err == nil {
		t.Error("a failed benchmark went unnoticed")
	}
}
