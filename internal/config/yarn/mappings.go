package yarn

import (
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

const (
	userVariable      = "%user"
	primaryVariable   = "%primary_group"
	secondaryVariable = "%secondary_group"
)

// rule is a mapping in YARN's form. Its queue may be a short name, and may contain any variable.
type rule struct {
	events.Mapping
	source Subject
	// orDefault is true if a user whose queue does not exist goes to the default queue, rather than on to the next rule.
	orDefault bool
}

func (im *importer) mappings(config *events.Config) {
	var rules []rule
	if strings.EqualFold(im.get(prefix+"mapping-rule-format").text(), "json") {
		rules = im.jsonRules()
	} else {
		rules = im.legacyRules()
	}
	for i, r := range rules {
		if im.err != nil {
			return
		}
		mappings, whole := im.translate(r)
		// The last rule needs no fallback: a request that matches no mapping goes to the default queue anyway.
		if !whole && r.orDefault && i < len(rules)-1 {
			mappings = append(mappings, events.Mapping{User: r.User, Group: r.Group, Queue: events.DefaultQueue})
		}
		for _, m := range mappings {
			im.sources.add(&property{Subject: r.source}, nil, "mappings", index(len(config.Mappings)))
			config.Mappings = append(config.Mappings, m)
		}
	}
	switch override := im.get(prefix + "queue-mappings-override.enable"); {
	case len(config.Mappings) == 0 && override != nil:
		im.note(noEffect, "there are no mappings", override.Subject)
	case im.flag(override, false):
		im.note(differs, "a mapping never overrides the queue that a request names; keep users out of a queue with allow", override.Subject)
	case len(config.Mappings) > 0:
		im.note(differs, `mappings apply to a request that names no queue, where YARN also maps one that names "default"`)
	}
}

func (im *importer) legacyRules() []rule {
	var rules []rule
	p := im.get(prefix + "queue-mappings")
	for _, text := range p.list() {
		parts := strings.Split(text, ":")
		for i := range parts {
			parts[i] = strings.TrimSpace(parts[i])
		}
		if len(parts) != 3 || parts[0] != "u" && parts[0] != "g" || slices.Contains(parts, "") {
			im.refuse(p.Subject, "expected u:USER:QUEUE or g:GROUP:QUEUE, got %q", brief(text))
			return nil
		}
		r := rule{source: Subject{brief(text) + " in " + p.Name, p.Place}, orDefault: true}
		r.Queue = parts[2]
		if im.match(&r, parts[0] == "g", parts[1], p) {
			rules = append(rules, r)
		}
	}
	return rules
}

// match sets a rule's user or group, and reports whether that name is valid in Allot.
func (im *importer) match(r *rule, isGroup bool, name string, p *property) bool {
	switch {
	case isGroup:
		r.Group = name
	case name == userVariable || name == everyone:
		r.User = everyone
		return true
	default:
		r.User = name
	}
	return im.usable(name, p)
}

// translate returns a rule's mappings, and whether they cover everyone whom the rule matches.
func (im *importer) translate(r rule) (mappings []events.Mapping, whole bool) {
	target := strings.ReplaceAll(r.Queue, secondaryVariable, primaryVariable)
	if r.User != "" && r.User != everyone {
		target = strings.ReplaceAll(target, userVariable, events.Token(r.User))
	}
	byGroup, byUser := strings.Contains(target, primaryVariable), strings.Contains(target, userVariable)
	path := im.leafPath(target)
	switch {
	case strings.Contains(strings.NewReplacer(primaryVariable, "", userVariable, "").Replace(target), "%"):
		im.note(noEffect, "a mapping's queue can depend on the user's name, and on nothing else", r.source)
		return nil, true
	case byGroup && r.User == everyone:
		im.note(differs, "groups here are neither primary nor secondary, so each group that has a queue gets a mapping, and the first wins", r.source)
		return im.forEachName(target, primaryVariable), r.Queue != target
	case byGroup:
		im.note(noEffect, "the files do not say which group is the user's; map to the queue by its name", r.source)
		return nil, true
	case path != "":
		return []events.Mapping{{User: r.User, Group: r.Group, Queue: path}}, true
	case byUser && r.User == everyone:
		im.note(differs, "the queue is not made on first use, so each user who has one gets a mapping; add one with each new queue", r.source)
		return im.forEachName(target, userVariable), false
	case byUser:
		im.note(differs, "a member of the group who has no such queue is rejected, where YARN falls back to another", r.source)
		return []events.Mapping{{Group: r.Group, Queue: target}}, true
	}
	im.note(noEffect, "the mapping's queue is missing, ambiguous or a parent, so it is not used", r.source)
	return nil, false
}

// forEachName expands a variable in the target. It returns a mapping for each declared queue's name that makes the target a valid leaf.
func (im *importer) forEachName(target, variable string) []events.Mapping {
	if !im.spend(len(im.byLastName) * len(target)) {
		return nil
	}
	var mappings []events.Mapping
	before, _, _ := strings.Cut(target, variable)
	for _, name := range slices.Sorted(maps.Keys(im.byLastName)) {
		path := im.leafPath(strings.ReplaceAll(target, variable, name))
		if path == "" || im.find(before+name) == nil || path == events.RootQueue+"."+events.DefaultQueue {
			continue
		}
		if variable == userVariable {
			mappings = append(mappings, events.Mapping{User: name, Queue: path})
		} else {
			mappings = append(mappings, events.Mapping{Group: name, Queue: path})
		}
	}
	return mappings
}

// leafPath returns the full path of a leaf that is declared or is made on first use, or else "".
func (im *importer) leafPath(name string) string {
	if q := im.find(name); q != nil {
		if q.isLeaf() {
			return q.path
		}
		return ""
	}
	dot := strings.LastIndexByte(name, '.')
	if parent := im.find(name[:max(dot, 0)]); parent != nil && parent.template != nil {
		return parent.path + name[dot:]
	}
	return ""
}

// find returns the declared queue at a path, which starts at root or at a queue whose name is unique.
func (im *importer) find(path string) *queue {
	first, _, _ := strings.Cut(path, ".")
	switch named := im.byLastName[first]; {
	case first == events.RootQueue:
		return im.byPath[path]
	case len(named) == 1:
		return im.byPath[named[0].parent.path+"."+path]
	}
	return im.byPath[events.RootQueue+"."+path]
}
