package trace

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/allot/allot/events"
)

const (
	separators = ",;\t|"
	// The header is looked for in this much of a file, below any title or notes.
	headerWindow = 64 << 10
)

// layout names the columns of one kind of CSV file. The first required one
// names the row. A file may have them in any order, among others.
type layout struct {
	what               string
	required, optional []string
}

// header is the line of a file that names its columns.
type header struct {
	separator rune
	cells     []string
	columns   map[string]int
	missing   []string
	twice     string
	line      int // from 1
	end       int // the offset of the next line
}

// parseTable converts each row of a CSV file.
func parseTable[T any](name string, text io.Reader, l layout, convert func(*row) (T, error)) ([]T, error) {
	buffered := bufio.NewReaderSize(text, headerWindow)
	start, err := buffered.Peek(headerWindow)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	h := l.findHeader(string(start))
	if err := l.checkHeader(h); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, max(h.line, 1), err)
	}
	_, _ = buffered.Discard(h.end) // it has been peeked at

	var items []T
	lines := map[string]int{}
	records := newCSVReader(buffered, h.separator)
	for {
		cells, err := records.Read()
		if errors.Is(err, io.EOF) {
			return items, nil
		}
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, fmt.Errorf("%s:%d: %w", name, h.line+fault.StartLine, fault.Err)
		} else if err != nil {
			return nil, err
		}
		r := &row{header: &h, cells: cells}
		if r.isFiller() {
			continue
		}
		line, _ := records.FieldPos(0)
		line += h.line
		r.checkShape(l.required[0], lines)
		item, err := convert(r)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, line, err)
		}
		items, lines[r.text(l.required[0])] = append(items, item), line
	}
}

func newCSVReader(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.TrimLeadingSpace = separator != '\t' // with tabs, that would swallow empty cells
	return reader
}

// findHeader returns the first line, and the separator, that give the most of the required columns.
func (l layout) findHeader(text string) header {
	best := header{missing: l.required}
	number, end := 0, 0
	for line := range strings.Lines(text) {
		number, end = number+1, end+len(line)
		for _, separator := range separators {
			cells, _ := newCSVReader(strings.NewReader(line), separator).Read() // a line that is not CSV names no column
			if h := l.readHeader(cells); len(h.missing) < len(best.missing) {
				h.separator, h.line, h.end = separator, number, end
				best = h
			}
		}
		if len(best.missing) == 0 {
			break
		}
	}
	return best
}

func (l layout) readHeader(cells []string) header {
	h := header{cells: cells, columns: map[string]int{}}
	for _, column := range slices.Concat(l.required, l.optional) {
		names := func(cell string) bool { return letters(cell) == letters(column) }
		switch i := slices.IndexFunc(cells, names); {
		case i >= 0 && slices.ContainsFunc(cells[i+1:], names):
			h.twice = column
		case i >= 0:
			h.columns[column] = i
		case slices.Contains(l.required, column):
			h.missing = append(h.missing, column)
		}
	}
	return h
}

func (l layout) checkHeader(h header) error {
	switch wanted := strings.Join(l.required, ", "); {
	case h.line == 0:
		return fmt.Errorf("no header was found; a %s is CSV with the columns %s", l.what, wanted)
	case len(h.missing) > 0:
		return fmt.Errorf("the header lacks %s; a %s has the columns %s", strings.Join(h.missing, ", "), l.what, wanted)
	case h.twice != "":
		return fmt.Errorf("there are two columns named %s", h.twice)
	}
	return nil
}

// letters makes "CPU milli", "cpuMilli" and "cpu_milli" the same.
func letters(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, name)
}

// row is one record. It keeps the first thing that is found wrong with it.
type row struct {
	*header
	cells []string
	err   error
}

func (r *row) failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

func isBlank(cells []string) bool { return strings.TrimSpace(strings.Join(cells, "")) == "" }

// isFiller is true of an empty row, a comment, and the header again where files were joined.
func (r *row) isFiller() bool {
	return isBlank(r.cells) || strings.HasPrefix(r.cells[0], "#") || slices.Equal(r.cells, r.header.cells)
}

// checkShape checks that the row fits the header, and has a name that is not among those seen.
func (r *row) checkShape(nameColumn string, seen map[string]int) {
	if width := len(r.header.cells); len(r.cells) > width && !isBlank(r.cells[width:]) {
		r.failf("the row has %d cells, and the header only %d", len(r.cells), width)
	}
	name := r.text(nameColumn)
	if err := events.CheckName(name); err != nil {
		r.failf("%s: %w", nameColumn, err)
	}
	if line, again := seen[name]; again {
		r.failf("%s: %s is already on line %d", nameColumn, name, line)
	}
}

// text returns a cell, or "" if the file or the row lacks it.
func (r *row) text(column string) string {
	if i, ok := r.columns[column]; ok && i < len(r.cells) {
		return strings.TrimSpace(r.cells[i])
	}
	return ""
}

func (r *row) number(column string) events.Quantity {
	n, err := parseWhole(r.text(column), r.separator)
	if err != nil {
		r.failf("%s: %w", column, err)
	}
	return events.Quantity(n)
}
