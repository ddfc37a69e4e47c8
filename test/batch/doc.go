// Package batch checks the rules of docs/reference/batch.md and service.md as a lab would see them.
//
// Its tests drive the real allocator in simulated time, on simulated nodes that run work, fail it, or cannot start it.
// They keep their own books, and share no code with the allocator. A random story that fails prints its seed.
package batch
