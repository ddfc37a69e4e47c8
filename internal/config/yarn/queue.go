package yarn

import (
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// queue is a declared queue, or the template of a parent's automatic leaves.
type queue struct {
	path   string // for a template, the parent's path followed by ".*"
	parent *queue
	// prefixes are the possible prefixes of the queue's keys, in order of precedence.
	prefixes []string
	at       []string // its path in the config
	children []string
	template *queue
	flexible bool // a template of auto-queue-creation-v2, which has defaults of its own
	inherited
	labelKeys map[string]bool // the labels that it has a key for
}

// inherited holds a queue's effective settings in YARN, which its children start from.
type inherited struct {
	access           []string
	defaultLabel     string
	defaultPartition string // the default_partition that Allot would inherit here
	submitters       []string
	admins           []string
	stopped          bool
	protected        bool
	byPriority       bool
	weighsUsers      bool
	lifetime         *property
}

func (q *queue) isRoot() bool     { return q.parent == nil }
func (q *queue) isTop() bool      { return !q.isRoot() && q.parent.isRoot() }
func (q *queue) isLeaf() bool     { return len(q.children) == 0 && q.template == nil }
func (q *queue) subject() Subject { return Subject{Name: q.path} }

// key returns one of a queue's own keys, or nil.
func (im *importer) key(q *queue, name string) *property {
	for _, start := range q.prefixes {
		if p := im.get(start + name); p != nil {
			return p
		}
	}
	return nil
}

// keysBetween returns each NAME for which the queue has a key before+NAME+after, such as the labels that it has capacities for.
func (im *importer) keysBetween(q *queue, before string, afters ...string) []string {
	var found []string
	for _, start := range q.prefixes {
		for _, p := range im.under(start + before) {
			for _, after := range afters {
				if middle, ends := strings.CutSuffix(p.Name[len(start+before):], after); ends {
					found = append(found, middle)
				}
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// tree imports the queues. Allot's root has no keys, so what is set on YARN's goes to its children.
func (im *importer) tree(config *events.Config) {
	root := &queue{path: events.RootQueue, prefixes: []string{prefix + "root."}, inherited: inherited{
		access: []string{everyone}, defaultLabel: events.DefaultPartition, defaultPartition: events.DefaultPartition,
	}}
	out := im.queue(root)
	config.Admins, config.Queues = out.Admins, out.Queues
	for i := range config.Queues {
		if top := &config.Queues[i]; im.spend(len(out.UserWeights) + len(out.MaxAllocation)) {
			handDown(&out, top)
		}
	}
}

func (im *importer) queue(q *queue) events.Queue {
	var out events.Queue
	im.queues = append(im.queues, q)
	list := im.readChildren(q)
	for _, part := range []func(*queue, *events.Queue){
		im.access, im.shares, im.state, im.acls, im.ordering, im.userLimit, im.appLimits, im.sizeLimits, im.preemptible,
	} {
		part(q, &out)
	}
	for i, name := range q.children {
		if im.err != nil {
			return out
		}
		child := q.child(name, []string{prefix + q.path + "." + name + "."}, "queues", index(i))
		im.byPath[child.path], im.byLastName[name] = child, append(im.byLastName[name], child)
		im.sources.add(list, child.at)
		out.Queues = append(out.Queues, im.queue(child))
		out.Queues[i].Name = name
	}
	if q.template != nil {
		q.template.inherited = q.inherited
		out.Template = new(im.queue(q.template))
	}
	im.noteSums(q, &out)
	return out
}

func (q *queue) child(name string, prefixes []string, at ...string) *queue {
	return &queue{path: q.path + "." + name, parent: q, prefixes: prefixes, at: slices.Concat(q.at, at), inherited: q.inherited}
}

// maxDepth only ends the walk early. It is far deeper than a valid config can nest.
const maxDepth = 64

// readChildren finds a queue's children and template, and returns the key that lists the children.
func (im *importer) readChildren(q *queue) *property {
	if !q.isRoot() && q.parent.template == q {
		return nil
	}
	list, seen := im.key(q, "queues"), map[string]bool{}
	for _, name := range list.list() {
		switch {
		case strings.Contains(name, "."):
			im.refuse(list.Subject, "the name %q has a dot; list a queue's children under its own .queues", brief(name))
		case strings.Count(q.path, ".") > maxDepth:
			im.refuse(list.Subject, "the queues are more than %d levels deep", maxDepth)
		case seen[name]:
			im.note(lenient, "a queue that is listed twice is made once", list.Subject)
		default:
			seen[name], q.children = true, append(q.children, name)
		}
	}
	im.spend(len(q.children) * len(q.path) / 8)
	im.readTemplate(q)
	return list
}

func (im *importer) readTemplate(q *queue) {
	const v2 = "auto-queue-creation-v2."
	enable, flexible := im.key(q, v2+"enabled"), true
	if !im.flag(enable, false) {
		enable, flexible = im.key(q, "auto-create-child-queue.enabled"), false
		if !im.flag(enable, false) {
			return
		}
	}
	if q.isRoot() {
		im.note(differs, "no queue is made on first use right under root; add a parent that has a template", enable.Subject)
		return
	}
	prefixes := []string{q.prefixes[0] + "leaf-queue-template."}
	if flexible {
		prefixes = nil
		for _, path := range wildcarded(q.path) {
			prefixes = append(prefixes, prefix+path+"."+v2+"leaf-template.", prefix+path+"."+v2+"template.")
		}
		im.note(differs, "only leaves are made on first use, right under their parent, and they go as soon as they are idle", enable.Subject)
	} else {
		im.note(differs, "automatic leaves are made by naming them too, and share what there is when their capacities pass the parent's, "+
			"where YARN gives the latest none", enable.Subject)
	}
	q.template = q.child("*", prefixes, "template")
	q.template.flexible = flexible
	im.sources.add(enable, q.template.at)
}

// wildcarded returns the paths under which a parent's flexible template may be set: root.a.b, root.a.* and root.*.*.
func wildcarded(path string) []string {
	const maxStars = 2
	paths, steps := []string{path}, strings.Split(path, ".")
	for i := len(steps) - 1; i >= max(1, len(steps)-maxStars); i-- {
		steps[i] = "*"
		paths = append(paths, strings.Join(steps, "."))
	}
	return paths
}
