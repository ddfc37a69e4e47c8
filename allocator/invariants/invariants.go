// Package invariants switches on the allocator's costly self-checks, in builds with the tag "invariants".
// They panic if an index skips a request that fits, or a cache differs from a fresh computation.
package invariants

import (
	"fmt"
	"reflect"
)

// Equal panics unless a cached or indexed answer equals the one that was computed afresh.
func Equal[T any](what string, got, fresh T) {
	if !reflect.DeepEqual(got, fresh) {
		panic(fmt.Sprintf("invariant broken: %s is %+v, and afresh %+v", what, got, fresh))
	}
}

// Affordable reports whether a cluster with so many nodes, requests and allocations is checked.
// A check makes a pass over all of them, and there are several for each decision.
func Affordable(objects int) bool { return objects <= 300 }
