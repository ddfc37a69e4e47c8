package table

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// HeaderWindow is how much of a file is searched for the header, which may follow a title or notes.
const HeaderWindow = 64 << 10

// Header is the line of a file that names its columns.
type Header struct {
	Layout *Layout

	separator rune
	cells     []string
	quoted    bool
	places    map[string]place
	twice     error
	line      int // from 1
	end       int // the offset of the next line
}

// place is where a file has a column, and the unit that its header gives.
type place struct {
	*Column
	index int
	unit  string
}

// FindHeader returns the first line that is a whole header of one of the layouts. Failing that, it returns the
// closest, or nil if no line names two columns: a row of data can name one by chance.
func FindHeader(text string, layouts ...*Layout) (best *Header) {
	number, end := 0, 0
	for line := range strings.Lines(text[:min(len(text), HeaderWindow)]) {
		number, end = number+1, end+len(line)
		if !strings.ContainsFunc(line, unicode.IsLetter) {
			continue
		}
		for _, separator := range Separators {
			cells, _ := newCSVReader(line, separator).Read() // a line that is not CSV names no column
			for _, layout := range layouts {
				h := &Header{Layout: layout, separator: separator, cells: cells, quoted: strings.Contains(line, `"`), line: number, end: end}
				h.findColumns()
				if h.IsWhole() {
					return h
				}
				if len(h.places) > 1 && (best == nil || len(h.places) > len(best.places)) {
					best = h
				}
			}
		}
	}
	return best
}

func (h *Header) findColumns() {
	h.places = map[string]place{}
	for i, title := range h.cells {
		column, unit := h.Layout.find(title)
		if column == nil {
			continue
		}
		if first, again := h.places[column.Name]; again {
			h.twice = fmt.Errorf("there are two columns named %s: %.40q and %.40q", column.Name, h.cells[first.index], title)
		}
		h.places[column.Name] = place{column, i, unit}
	}
}

// Has reports whether the file has any of some columns.
func (h *Header) Has(columns ...string) bool { return h.First(columns...) != "" }

// First returns the first of some columns that the file has, or "".
func (h *Header) First(columns ...string) string {
	for _, column := range columns {
		if _, has := h.places[column]; has {
			return column
		}
	}
	return ""
}

// IsWhole reports whether the header has every required column.
func (h *Header) IsWhole() bool { return len(h.missing()) == 0 }

func (h *Header) missing() (columns []string) {
	for _, group := range h.Layout.Required {
		if !h.Has(group...) {
			columns = append(columns, group[0])
		}
	}
	return columns
}

func (h *Header) check() error {
	if !h.IsWhole() {
		return fmt.Errorf("the header lacks %s; %s", strings.Join(h.missing(), ", "), h.Layout.Needs)
	}
	if h.twice != nil || h.Layout.FreeText != nil { // a program misspells nothing
		return h.twice
	}
	for _, title := range h.Others() {
		for _, column := range h.Layout.Columns {
			if !h.Has(column.Name) && column.isMisspeltAs(title) {
				return fmt.Errorf("the column %.40q is unknown; rename it %s if that is meant, and otherwise remove it", title, column.Name)
			}
		}
	}
	return nil
}

// Others returns the titles of the columns that the layout does not know.
func (h *Header) Others() (titles []string) {
	known := make([]bool, len(h.cells))
	for _, p := range h.places {
		known[p.index] = true
	}
	for i, title := range h.cells {
		if !known[i] && Letters(title) != "" {
			titles = append(titles, title)
		}
	}
	return titles
}

// isFiller is true for an empty row, a comment, or a repeated header, as in concatenated files.
func (h *Header) isFiller(cells []string) bool {
	comment := strings.HasPrefix(cells[0], "#") && len(cells) < len(h.places)
	return comment || IsBlank(cells) || slices.Equal(cells, h.cells)
}

// IsBlank reports whether cells hold only white space.
func IsBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}
