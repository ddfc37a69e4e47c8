package text

import (
	"slices"

	"github.com/allot/allot/events"
)

// whyNotMoreNodes gives the cause as a clause. With both limits and constraints, the explanation does not say which it is.
func (e explanation) whyNotMoreNodes() string {
	limited := slices.ContainsFunc(e.Limits, func(l events.Limit) bool { return l.Code != events.LimitGang })
	switch {
	case !limited:
		return ": its constraints leave it no place on a new node"
	case len(e.Constraints) == 0:
		return ": the limit holds however large the cluster grows"
	}
	return ""
}
