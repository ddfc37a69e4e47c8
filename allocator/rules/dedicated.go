package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// dedicated keeps a node with the attribute "dedicated" for the requests that name one of its values in an "in" constraint.
//
// A request that it has stopped is woken when a node joins or changes its attributes.
var dedicated = Check{
	Code:  events.CheckDedicated,
	Kind:  Eligibility,
	Wakes: NodeDescribed,
	Fails: func(p *Probe, n *state.Node) Failures { return FailsIf(n.Dedicated && !asksForDedicated(p.Shape, n)) },
}

func asksForDedicated(shape *state.Shape, n *state.Node) bool {
	values := n.Values(events.DedicatedAttribute)
	return slices.ContainsFunc(shape.Requirements, func(q state.Requirement) bool {
		return q.Attribute == events.DedicatedAttribute &&
			slices.ContainsFunc(q.In, func(wanted events.Values) bool { return Overlap(values, wanted) })
	})
}

// AdmitDedicated rejects a request that asks for nodes that are dedicated to another user.
func AdmitDedicated(user string, r *events.Request) *events.Error {
	for i, c := range r.Constraints {
		for _, value := range c.In {
			owner, _, _ := strings.Cut(value, "/")
			if c.Attribute == events.DedicatedAttribute && owner != "*" && owner != user {
				return &events.Error{Code: events.CodeForbidden, Message: fmt.Sprintf(
					"constraints[%d]: %s may not ask for nodes dedicated to %+.80q, only to %[2]s or to *, optionally followed by /anything",
					i, user, value)}
			}
		}
	}
	return nil
}
