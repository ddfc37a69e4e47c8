package yarn

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
)

// maxSubstitutions is Hadoop's bound on the variables in one value.
const maxSubstitutions = 20

var variable = regexp.MustCompile(`\$\{([^}$ ]+)\}`)

// property is one key and its value. The value is not trimmed. An empty value never takes effect.
type property struct {
	Subject
	value   string
	element string // an XML element that was found where text belongs
	final   bool
	read    bool
}

// properties are the effective properties of both files.
type properties struct {
	byName  map[string]*property
	inOrder []*property // as they appear in the files
	sorted  []*property // by name
	finals  map[string]bool
}

// define makes a property effective, unless Hadoop would ignore it.
func (im *importer) define(p *property) {
	switch earlier := im.byName[p.Name]; {
	case p.Name == "":
		im.note(noEffect, "a property with no name is ignored", Subject{"<property>", p.Place})
	case im.finals[p.Name]:
		im.note(noEffect, "an earlier definition is final", p.Subject)
	case p.value == "" && p.element == "":
		im.note(noEffect, "an empty value sets nothing", p.Subject)
	default:
		if earlier != nil {
			im.note(noEffect, "the key is given again later, and the last wins", earlier.Subject)
		}
		im.byName[p.Name], im.inOrder = p, append(im.inOrder, p)
	}
	if p.final {
		im.finals[p.Name] = true
	}
}

func (ps *properties) index() {
	ps.inOrder = slices.DeleteFunc(ps.inOrder, func(p *property) bool { return ps.byName[p.Name] != p })
	ps.sorted = slices.SortedFunc(slices.Values(ps.inOrder), func(a, b *property) int { return cmp.Compare(a.Name, b.Name) })
}

// under returns the properties whose names have a prefix. It does not mark them as read.
func (ps *properties) under(start string) []*property {
	from, _ := slices.BinarySearchFunc(ps.sorted, start, func(p *property, name string) int { return cmp.Compare(p.Name, name) })
	to := from
	for to < len(ps.sorted) && strings.HasPrefix(ps.sorted[to].Name, start) {
		to++
	}
	return ps.sorted[from:to]
}

func (ps *properties) firstUnder(start string) *property {
	if found := ps.under(start); len(found) > 0 {
		return slices.MinFunc(found, func(a, b *property) int { return comparePlaces(a.Place, b.Place) })
	}
	return nil
}

// get returns a property and marks it as read, or returns nil if it is unset.
func (im *importer) get(name string) *property {
	p := im.byName[name]
	if p != nil && !p.read {
		p.read = true
		im.expand(p)
	}
	return p
}

// expand substitutes a property's variables, and refuses any template placeholder that remains.
func (im *importer) expand(p *property) {
	for range maxSubstitutions {
		match := variable.FindStringSubmatchIndex(p.value)
		if match == nil {
			break
		}
		source := im.byName[p.value[match[2]:match[3]]]
		if source == nil {
			im.refuse(p.Subject, unfilled+", which the files do not define", brief(p.value[match[0]:match[1]]))
			return
		}
		if !im.spend(len(source.value)) {
			return
		}
		source.read = source.read || !strings.HasPrefix(source.Name, "yarn.")
		p.value, p.element = p.value[:match[0]]+source.value+p.value[match[1]:], cmp.Or(p.element, source.element)
	}
	if variable.MatchString(p.value) {
		im.refuse(p.Subject, "its variables refer to themselves, or are more than %d", maxSubstitutions)
	}
	if found := cmp.Or(p.element, placeholder.FindString(p.Name), placeholder.FindString(p.value)); found != "" {
		im.refuse(p.Subject, unfilled, brief(strings.TrimSpace(found)))
	}
}

// text is the trimmed value, or "" if the property is unset.
func (p *property) text() string {
	if p == nil {
		return ""
	}
	return strings.TrimSpace(p.value)
}

func (p *property) list() []string { return splitList(p.text()) }

func splitList(text string) []string {
	items := []string{}
	for item := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ',' || c == '\n' }) {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// isOff reports whether the value is -1, by which YARN turns a limit off.
func (p *property) isOff() bool {
	value, err := strconv.ParseFloat(javaNumber(p.text()), 64)
	return err == nil && value == -1
}

// javaNumber strips the plus sign and the type suffix that Java's floats allow.
func javaNumber(text string) string { return strings.TrimRight(strings.TrimPrefix(text, "+"), "fFdD") }

func (im *importer) number(p *property, otherwise int) events.Number {
	if p.text() == "" {
		return events.Whole(otherwise)
	}
	n, err := events.ParseNumber(javaNumber(p.text()))
	if err != nil {
		im.refuse(p.Subject, "%v", err)
	}
	return n
}

func (im *importer) integer(p *property, otherwise int) int {
	if p.text() == "" {
		return otherwise
	}
	n, err := strconv.ParseInt(p.text(), 10, 32)
	if err != nil {
		im.refuse(p.Subject, "expected a whole number below 2^31, got %q", brief(p.text()))
	}
	return int(n)
}

func (im *importer) flag(p *property, otherwise bool) bool {
	switch strings.ToLower(p.text()) {
	case "true":
		return true
	case "false":
		return false
	case "":
	default:
		im.note(noEffect, "it is neither true nor false, so Hadoop ignores it too", p.Subject)
	}
	return otherwise
}
