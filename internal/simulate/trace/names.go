package trace

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/allot/allot/events"
)

const renamedNote = "changed %s that Allot would refuse, or that an earlier row spells another way"

// maxNameLength leaves room for a suffix within Allot's limit.
const maxNameLength = 200

var (
	accents     = regexp.MustCompile(`\p{Mn}`)
	notInNames  = regexp.MustCompile(`[^\w.@:-]+`)
	notInQueues = regexp.MustCompile(`[^\w.@:~-]+|^\.+|\.+$|\.\.+`)
)

// validName takes the accents off letters, and puts _ in place of whatever else Allot refuses in a name.
func validName(name string, refused *regexp.Regexp) string {
	name = refused.ReplaceAllString(accents.ReplaceAllString(norm.NFKD.String(name), ""), "_")
	return name[:min(len(name), maxNameLength)]
}

// renamer gives valid names to the users, queues or partitions of a file. Names that differ only in
// letter case, or by a final dot, are taken as the first of them. Other names stay different.
type renamer struct {
	refused *regexp.Regexp
	// given has the name for each cell, and alike for each spelling.
	given, alike map[string]string
	uses         map[string]int
	changes      *cases
}

func newRenamer(refused *regexp.Regexp, changes *cases) *renamer {
	return &renamer{refused, map[string]string{"": ""}, map[string]string{}, map[string]int{}, changes}
}

func (n *renamer) name(cell string) string {
	if name, known := n.given[cell]; known {
		return name
	}
	cell = strings.Clone(cell)
	trimmed := cmp.Or(strings.TrimRight(cell, "."), cell)
	spelling := strings.ToLower(norm.NFKC.String(trimmed))
	if n.alike[spelling] == "" {
		n.alike[spelling] = n.unused(validName(trimmed, n.refused))
	}
	n.given[cell] = n.alike[spelling]
	if n.given[cell] != cell {
		n.changes.add("%.40q is %s", cell, n.given[cell])
	}
	return n.given[cell]
}

func (n *renamer) unused(base string) string {
	base = cmp.Or(base, "_")
	name := base
	for n.uses[name] > 0 {
		n.uses[base]++
		name = base + "-" + strconv.Itoa(n.uses[base])
	}
	n.uses[name] = 1
	return name
}

// jobIDs gives each job an id that is valid, and that its user has not used.
type jobIDs struct {
	taken   map[[2]string]bool
	repeats cases
}

func (ids *jobIDs) unique(user, id string, line int) string {
	if len(id) > maxNameLength || events.CheckName(id) != nil {
		id = cmp.Or(validName(id, notInNames), "_")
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
