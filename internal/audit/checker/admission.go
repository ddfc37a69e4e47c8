package checker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

const defaultMaxLeaves = 10_000

// checkAdmission says why a request's leaf should have rejected it. The request is in the books already.
func (c *Checker) checkAdmission(r *request) error {
	switch limit := c.queueMaxRun(r.Queue); {
	case !c.allows(r.Queue, r.app.user):
		return fmt.Errorf("%s does not allow %s to submit", r.Queue, r.app.user)
	case limit > 0 && r.MaxRun > limit:
		return fmt.Errorf("%s asks for more than the max_run of %s", r.Request, r.Queue)
	case r.Grace != nil && *r.Grace > c.maxGrace(r.Queue):
		return fmt.Errorf("%s asks for more than the max_grace of %s", r.Request, r.Queue)
	}
	return c.checkLeaves(r.Queue)
}

func (c *Checker) checkLeaves(leaf string) error {
	if isNew := c.queues[leaf] == nil && c.busyLeaves[leaf] == 1; !isNew || c.firstRules {
		return nil
	}
	parent := parentOf(leaf)
	if most := *cmp.Or(c.queues[parent].MaxLeaves, new(defaultMaxLeaves)); c.madeLeaves[parent] > most {
		return fmt.Errorf("it takes %s past its max_leaves of %d", parent, most)
	}
	return nil
}

func (c *Checker) allows(leaf, user string) bool {
	allow := inherited(c, leaf, func(q *events.Queue) *[]string { return q.Allow })
	return allow == nil || c.isListed(user, *allow) || slices.Contains(*allow, events.LeafUser) && leaf == parentOf(leaf)+"."+events.Token(user)
}

// isListed reports whether a list of users and @groups has a user.
func (c *Checker) isListed(user string, list []string) bool {
	return slices.ContainsFunc(list, func(entry string) bool {
		group, isGroup := strings.CutPrefix(entry, "@")
		return entry == "*" || entry == user || isGroup && slices.Contains(c.config.Groups[group], user)
	})
}
