// Package invariants tests the allocator's self-checks, and that a new rule needs only its own file and a line in a table.
// Its tests run only with the build tag "invariants".
package invariants
