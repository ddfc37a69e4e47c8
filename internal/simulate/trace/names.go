package trace

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
)

// maxNameLength leaves room for a suffix within Allot's limit.
const maxNameLength = 200

var (
	notInNames  = regexp.MustCompile(`[^\w.@:-]+`)
	notInQueues = regexp.MustCompile(`[^\w.@:~-]+|^\.+|\.+$|\.\.+`)
)

// validName puts _ in place of what Allot refuses in a name.
func validName(name string, refused *regexp.Regexp) string {
	name = refused.ReplaceAllString(name, "_")
	return name[:min(len(name), maxNameLength)]
}

// renamer gives valid names to the users or the queues of a file. Different names stay different.
type renamer struct {
	refused *regexp.Regexp
	given   map[string]string
	uses    map[string]int
	changes *cases
}

func newRenamer(refused *regexp.Regexp, changes *cases) *renamer {
	return &renamer{refused, map[string]string{"": ""}, map[string]int{}, changes}
}

func (n *renamer) name(cell string) string {
	if name, known := n.given[cell]; known {
		return name
	}
	cell = strings.Clone(cell)
	base := validName(cell, n.refused)
	name := base
	for n.uses[name] > 0 {
		n.uses[base]++
		name = base + "-" + strconv.Itoa(n.uses[base])
	}
	if name != cell {
		n.changes.add("%.40q is now %s", cell, name)
	}
	n.given[cell], n.uses[name] = name, 1
	return name
}

// jobIDs gives each job an id that is valid, and that its user has not used.
type jobIDs struct {
	taken   map[[2]string]bool
	repeats cases
}

func (ids *jobIDs) unique(user, id string, line int) string {
	if len(id) > maxNameLength || events.CheckName(id) != nil {
		id = validName(id, notInNames)
	}
	if ids.taken[[2]string{user, id}] {
		ids.repeats.add("%s on line %d", id, line)
	}
	for ids.taken[[2]string{user, id}] {
		id += "@" + strconv.Itoa(line)
	}
	ids.taken[[2]string{user, id}] = true
	return id
}
