package trace

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

const separators = ",;\t|"

// layout names the columns of one kind of CSV file. The first required column holds the row's name. A
// file may have the columns in any order, and may have others.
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
func parseTable(name string, file io.Reader, l layout, convert func(*row) (Entry, error)) ([]Entry, error) {
	text, err := readAll(name, file)
	if err != nil {
		return nil, err
	}
	entries, line, err := l.convertRows(text, convert)
	if err == nil && len(entries) == 0 {
		err = errors.New("there are no rows below the header")
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, line, err)
	}
	return entries, nil
}

// convertRows stops at the first error, and returns the error's line.
func (l layout) convertRows(text string, convert func(*row) (Entry, error)) (entries []Entry, line int, _ error) {
	h := l.findHeader(text[:min(len(text), headerWindow)])
	if err := l.checkHeader(h); err != nil {
		return nil, max(h.line, 1), err
	}
	lines := map[string]int{}
	records := newCSVReader(strings.NewReader(text[h.end:]), h.separator)
	for {
		cells, err := records.Read()
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, h.line + fault.StartLine, fault.Err
		}
		if errors.Is(err, io.EOF) {
			return entries, h.line, nil
		}
		r := &row{header: &h, cells: cells}
		if r.isFiller() {
			continue
		}
		line, _ = records.FieldPos(0)
		line += h.line
		r.checkShape(l.required[0], lines)
		entry, err := convert(r)
		if err != nil {
			return nil, line, err
		}
		entries = append(entries, entry)
		lines[r.text(l.required[0])] = line
	}
}

func newCSVReader(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.TrimLeadingSpace = separator != '\t' // with tabs, that would swallow empty cells
	return reader
}

// findHeader tries each line with each separator, and returns the first that has the most required columns.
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
