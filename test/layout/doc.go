// Package layout has only tests: of which package may import which, and that
// the allocator stays a pure state machine.
package layout
