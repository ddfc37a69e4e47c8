package state

import (
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// userIndex indexes a config's users, so that admitting a request needs no pass over the groups or the mappings.
type userIndex struct {
	members  map[membership]bool
	groupsOf map[string][]string
	// mappingOf has the index of the first mapping that names a user or one of their groups, and of the first for "*".
	mappingOf map[string]int
}

type membership struct{ group, user string }

func newUserIndex(config *events.Config) userIndex {
	p := userIndex{members: map[membership]bool{}, groupsOf: map[string][]string{}, mappingOf: map[string]int{}}
	for group, users := range config.Groups {
		for _, user := range users {
			p.members[membership{group, user}], p.groupsOf[user] = true, append(p.groupsOf[user], group)
		}
	}
	mapped := map[string]bool{}
	for i, m := range config.Mappings {
		users := []string{m.User}
		if !mapped[m.Group] {
			users, mapped[m.Group] = append(users, config.Groups[m.Group]...), true
		}
		for _, user := range users {
			if _, earlier := p.mappingOf[user]; !earlier {
				p.mappingOf[user] = i
			}
		}
	}
	return p
}

// userList is a list of users and @groups, each sorted.
type userList struct{ users, groups []string }

func userListOf(list []string) userList {
	var r userList
	for _, entry := range list {
		if group, isGroup := strings.CutPrefix(entry, "@"); isGroup {
			r.groups = append(r.groups, group)
		} else {
			r.users = append(r.users, entry)
		}
	}
	slices.Sort(r.users)
	slices.Sort(r.groups)
	return r
}

func has(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

func (p *userIndex) isListed(r userList, user string) bool {
	if has(r.users, "*") || has(r.users, user) {
		return true
	}
	if own := p.groupsOf[user]; len(own) < len(r.groups) {
		return slices.ContainsFunc(own, func(group string) bool { return has(r.groups, group) })
	}
	return slices.ContainsFunc(r.groups, func(group string) bool { return p.members[membership{group, user}] })
}

// QueueFor returns the queue of a request that names none.
func (p *Policy) QueueFor(user string) string {
	first := len(p.Mappings)
	for _, name := range []string{user, "*"} {
		if i, mapped := p.users.mappingOf[name]; mapped {
			first = min(first, i)
		}
	}
	if first == len(p.Mappings) {
		return events.DefaultQueue
	}
	return strings.ReplaceAll(p.Mappings[first].Queue, "%user", events.Token(user))
}

// Allows reports whether a user may submit to the leaf with a path and a policy.
func (p *Policy) Allows(path string, q *QueuePolicy, user string) bool {
	return p.users.isListed(q.allowed, user) || has(q.allowed.users, events.LeafUser) && strings.HasSuffix(path, "."+events.Token(user))
}

// IsAdmin reports whether the user may act on others' requests in a queue.
// For a queue that has gone, the admins of the nearest one above it may.
func (p *Policy) IsAdmin(user, path string) bool {
	for ; path != ""; path = parentPath(path) {
		if q := p.Lookup(path); q != nil && p.users.isListed(q.admins, user) {
			return true
		}
	}
	return false
}

// WeightOf returns a user's weight in the queue, and whether one is set here or above.
func (q *QueuePolicy) WeightOf(user string) (events.Number, bool) {
	for ; q != nil; q = q.Parent {
		if weight, given := q.UserWeights[user]; given {
			return weight, true
		}
	}
	return events.Number{}, false
}
