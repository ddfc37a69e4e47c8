// Package livebench has only benchmarks. They measure `allot serve` from outside, as a process
// whose broker syncs every write, and they need Linux. It is no promise to other programs.
//
//	go test ./internal/livebench -run '^$' -bench . -benchtime 1x
package livebench
