// Package allocator decides which work runs where.
//
// It is a pure state machine: [Allocator.Step] takes an input and returns
// decisions, with no I/O, clock, goroutine, randomness or floating point. Time
// and configuration arrive as inputs, so the same log always gives the same
// decisions.
//
// The caller has three duties.
//
//   - Give it every input, in the order of the log, to exactly one of three
//     methods: Step for an input that has not been decided, [Allocator.Follow] for
//     one whose decisions are all on record, and [Allocator.Resume] for one whose
//     record was cut short.
//   - Record the decisions before anyone acts on them.
//   - Append a tick to the log when [Allocator.Due] says so.
//
// An allocator is not safe for concurrent use, even by readers. Clone it instead.
package allocator
