package table

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Layout describes one kind of file. A file may have the columns in any order, and may have others.
type Layout struct {
	// Needs says what such a file is and must have, for errors.
	Needs   string
	Columns []Column
	// Required has groups of columns. A file needs one of each group.
	Required [][]string
	// FreeText is for a program that prints bars between cells and quotes nothing. It names the columns that may have bars or line breaks themselves.
	FreeText []string
}

// Column is one that a layout knows.
type Column struct {
	Name    string
	Aliases []string
	// Units are those that the header may give after the name, as in "memory (GB)". Each maps to the suffix that it adds to a bare number.
	Units map[string]string
	// Form matches every valid cell. It shows where the cells belong in a row that has bars in its free text.
	Form *regexp.Regexp
}

// Plain returns columns that have only a name.
func Plain(names ...string) (columns []Column) {
	for _, name := range names {
		columns = append(columns, Column{Name: name})
	}
	return columns
}

// All makes each column a group of its own, for [Layout.Required].
func All(names ...string) [][]string { return slices.Collect(slices.Chunk(names, 1)) }

// find returns the column that a cell of a header names, and the unit that it gives. A column's own name goes before any alias or unit.
func (l *Layout) find(title string) (_ *Column, unit string) {
	title = Letters(title)
	if i := slices.IndexFunc(l.Columns, func(c Column) bool { return Letters(c.Name) == title }); i >= 0 {
		return &l.Columns[i], ""
	}
	for i, column := range l.Columns {
		for _, name := range column.names() {
			rest, found := strings.CutPrefix(title, Letters(name))
			if unit := column.Units[strings.TrimPrefix(rest, "in")]; found && (rest == "" || unit != "") {
				return &l.Columns[i], unit
			}
		}
	}
	return nil, ""
}

func (c *Column) names() []string { return append([]string{c.Name}, c.Aliases...) }

// isMisspeltAs is strict with short names, since many words are close to those: state to start, and cost to count.
func (c *Column) isMisspeltAs(title string) bool {
	name, title := Letters(c.Name), Letters(title)
	if len(title) > len(name)+2 {
		return false
	}
	sorted := func(word string) []rune { return slices.Sorted(slices.Values([]rune(word))) }
	switch levenshtein.ComputeDistance(name, title) {
	case 1:
		return len(name) > 4 || len(name) > 2 && len(title) > len(name) && title[:2] == name[:2]
	case 2:
		return len(name) > 6 || slices.Equal(sorted(name), sorted(title))
	}
	return false
}

// Letters makes "CPU milli", "cpuMilli" and "cpu_milli" the same.
func Letters(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, name)
}
