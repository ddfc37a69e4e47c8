package configlint

import (
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// groups warns about unknown groups in a list of users and @groups.
func (l *linter) groups(at []string, key string, list []string) {
	for i, entry := range list {
		if group, isGroup := strings.CutPrefix(entry, "@"); isGroup {
			l.group(slices.Concat(at, []string{key, index(i)}), group)
		}
	}
}

func (l *linter) group(path []string, name string) {
	if _, known := l.policy.Groups[name]; !known {
		l.warnf(path, "the group %s is not under groups, so it has no members", name)
	}
}

func (l *linter) mappings() {
	// taken has the users and @groups that an earlier mapping matches.
	taken := map[string]bool{}
	for i, m := range l.policy.Mappings {
		path, who, members := []string{"mappings", index(i)}, m.User, []string{m.User}
		if m.Group != "" {
			who, members = "@"+m.Group, l.policy.Groups[m.Group]
			l.group(append(path, "group"), m.Group)
		}
		if taken["*"] || taken[who] || len(members) > 0 && !slices.ContainsFunc(members, func(user string) bool { return !taken[user] }) {
			l.warnf(path, "the mapping of %s to %s is never used: earlier ones take all whom it matches", who, m.Queue)
			continue
		}
		taken[who] = true
		for _, user := range members {
			taken[user] = true
		}
		if fault := l.whyRejected(m); fault != "" {
			l.warnf(append(path, "queue"), "the mapping of %s leads to a rejection: %s", who, fault)
		}
	}
	if fault := l.whyNoLeaf(events.DefaultQueue); fault != "" && !taken["*"] {
		l.warnf([]string{"queues"}, `a request that names no queue, and that no mapping takes, is rejected: %s`, fault)
	}
}

// whyRejected says why the requests that match a mapping cannot go to its queue, or returns "".
func (l *linter) whyRejected(m events.Mapping) string {
	name, oneUser := m.Queue, m.User != "" && m.User != "*"
	if oneUser {
		name = strings.ReplaceAll(name, "%user", events.Token(m.User))
	}
	fault := l.whyNoLeaf(name)
	switch {
	case fault != "" && strings.Contains(name, "%user"):
		return name + " is not made from a template, so only users who have a queue of their own get in"
	case fault != "":
		return fault
	}
	switch leaf := l.policy.Lookup(l.policy.Resolve(name)[0]); {
	case leaf.State == events.QueueStopped:
		return name + " is stopped"
	case oneUser && !l.policy.Allows(l.policy.Resolve(name)[0], leaf, m.User):
		return name + " does not allow that user"
	case !oneUser && !strings.Contains(name, events.LeafUser) && slices.Equal(*leaf.Allow, []string{events.LeafUser}):
		return name + " allows only the user that it is named for"
	}
	return ""
}

func (l *linter) whyNoLeaf(name string) string {
	switch paths := l.policy.Resolve(name); {
	case len(paths) == 0:
		return "there is no queue " + name
	case len(paths) > 1:
		return "several leaves are named " + name
	case !l.policy.Lookup(paths[0]).IsLeaf():
		return paths[0] + " is a parent, and only leaves take requests"
	}
	return ""
}
