package yarn

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

const everyone = "*"

func isOpen(list []string) bool { return slices.Equal(list, []string{everyone}) }

// acls imports a queue's ACLs. YARN admits anyone who may submit to or administer the queue or any ancestor, so those lists are merged.
func (im *importer) acls(q *queue, out *events.Queue) {
	submit, administer := im.key(q, "acl_submit_applications"), im.key(q, "acl_administer_queue")
	if !im.enforcesACLs {
		for _, p := range []*property{submit, administer} {
			if p != nil {
				im.note(noEffect, "YARN enforces no ACL unless yarn.acl.enable is true", p.Subject)
			}
		}
		return
	}
	im.sources.add(cmp.Or(submit, administer), q.at, "allow")
	im.sources.add(administer, q.at, "admins")
	admins := im.principals(administer)
	im.allow(q, out, submit, admins)
	if q.isRoot() {
		admins = union(admins, im.principals(im.get("yarn.admin.acl")))
		if administer == nil && !isOpen(admins) {
			im.note(differs, "only a request's owner and the admins named may act on it, where YARN lets everyone while root.acl_administer_queue is unset")
		}
	}
	if len(admins) > 0 && im.spend(len(q.admins)) {
		if all := union(q.admins, admins); !slices.Equal(all, q.admins) {
			q.admins, out.Admins = all, admins
		}
	}
}

func (im *importer) allow(q *queue, out *events.Queue, submit *property, admins []string) {
	own := im.principals(submit)
	switch {
	case q.isRoot() && submit == nil:
		own = []string{everyone}
	case isOpen(q.submitters) && submit != nil && !isOpen(own):
		im.note(noEffect, "in YARN too, a queue above lets everyone submit (root does unless it is given an ACL, such as one space)", submit.Subject)
	}
	if !isOpen(admins) {
		own = union(own, admins)
	}
	if len(own) > 0 && im.spend(len(q.submitters)) || q.isRoot() {
		all := union(q.submitters, own)
		// handDown copies root's list to its children, which would otherwise be open to everyone.
		if q.isRoot() && !isOpen(all) || !q.isRoot() && !slices.Equal(all, q.submitters) {
			out.Allow = &all
		}
		q.submitters = all
	}
	if q.isTop() {
		im.spend(len(q.submitters))
	}
	everyoneAdministers := isOpen(admins) || q.isRoot() && im.key(q, "acl_administer_queue") == nil
	if everyoneAdministers && !isOpen(q.submitters) {
		im.note(differs, "only those named may submit, where YARN lets everyone in because its acl_administer_queue is *", q.subject())
	}
}

// principals converts YARN's "user1,user2 group1,group2" to Allot's users and @groups.
func (im *importer) principals(p *property) []string {
	if p == nil {
		return nil
	}
	users, groups, _ := strings.Cut(p.value, " ")
	if strings.TrimSpace(users) == everyone || strings.TrimSpace(groups) == everyone {
		return []string{everyone}
	}
	list := slices.DeleteFunc(splitList(users), func(user string) bool { return !im.usable(user, p) })
	for _, group := range splitList(groups) {
		if im.usable(group, p) {
			list = append(list, "@"+group)
		}
	}
	return list
}

// usable reports whether the name of a user or group is valid in Allot, and adds a note if it is not.
func (im *importer) usable(name string, p *property) bool {
	if events.CheckName(name) == nil && name[0] != '@' {
		return true
	}
	im.note(noEffect, "a user or group is left out, since a name here has only letters, digits and ._-@:",
		Subject{brief(name) + " in " + p.Name, p.Place})
	return false
}

// union merges two lists in order. If either is *, so is the result.
func union(a, b []string) []string {
	if isOpen(a) || isOpen(b) {
		return []string{everyone}
	}
	all, seen := []string{}, map[string]bool{}
	for _, item := range slices.Concat(a, b) {
		if !seen[item] {
			all, seen[item] = append(all, item), true
		}
	}
	return all
}

// noteGroups lists the groups that the finished config names.
func (im *importer) noteGroups(config *events.Config) {
	groups := map[string]bool{}
	var gather func(q *events.Queue)
	gather = func(q *events.Queue) {
		for _, principal := range slices.Concat(*cmp.Or(q.Allow, new([]string)), q.Admins) {
			if group, isGroup := strings.CutPrefix(principal, "@"); isGroup {
				groups[group] = true
			}
		}
		for i := range q.Queues {
			gather(&q.Queues[i])
		}
		if q.Template != nil {
			gather(q.Template)
		}
	}
	gather(&events.Queue{Admins: config.Admins, Queues: config.Queues})
	for _, m := range config.Mappings {
		groups[m.Group] = true
	}
	delete(groups, "")
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		im.note(missing, "YARN asks the operating system who is in a group; list the members of these under groups", Subject{Name: group})
	}
}
