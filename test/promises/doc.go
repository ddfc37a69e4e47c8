// Package promises checks the promises of docs/reference/contention.md on random workloads.
//
// Its tests drive the real allocator in simulated time, and judge it from the outside: they keep their own books from its
// decisions, and share no code with it. A failure is shrunk, and printed as a script for allocator/testdata/scripts.
package promises
