package text

import (
	"slices"

	"github.com/allot/allot/events"
)

// whyNotMoreNodes gives the cause as a clause. With both a limit and a confining constraint, the explanation does not say which it is.
func (e explanation) whyNotMoreNodes() string {
	limited := slices.ContainsFunc(e.Limits, func(l events.Limit) bool { return l.Code != events.LimitGang })
	confined := slices.ContainsFunc(e.Constraints, func(c events.Constraint) bool { return c.Attribute == events.HostAttribute && c.Limit == 0 })
	switch {
	case !limited:
		return ": its constraints leave it no place on a new node"
	case !confined:
		return ": the limit holds however large the cluster grows"
	}
	return ""
}
