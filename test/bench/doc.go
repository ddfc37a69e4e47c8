// Package bench has only benchmarks. They measure `allot serve` from outside, as a process
// whose broker syncs every write, and they need Linux.
//
//	go test ./test/bench -run '^$' -bench . -benchtime 1x
package bench
