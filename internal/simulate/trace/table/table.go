// Package table reads CSV files as people and spreadsheets save them: with any
// common separator, a title above the header, columns in any order and letter
// case, and numbers and dates in the forms of several countries. What has two
// likely meanings is refused, with its line.
package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/allot/allot/events"
)

// Separators are those that may stand between cells.
const Separators = ",;\t|"

// Table is a file whose header has been found.
type Table struct {
	*Header
	// Name is the file's, for messages.
	Name string
	// Fragments has the lines that were skipped as parts of a row. See [Layout.FreeText].
	Fragments []int

	body string
	// What the file's own cells say about ambiguous ones. Each is worked out when it is first needed.
	decimalMarks map[string]byte
	dates        dateOrder
	// durations has those that were slow to read, by their text.
	durations map[string]events.Duration
	// timeKind is that of the first time that was read.
	timeKind timeKind
}

// Open finds the header in a file's text, whose lines end in newlines. It returns an error unless the header is whole for one of the layouts.
func Open(name, text string, layouts ...*Layout) (*Table, error) {
	h := FindHeader(text, layouts...)
	if h == nil {
		return nil, fmt.Errorf("%s:1: %w", name, ErrNoHeader)
	}
	t := &Table{Header: h, Name: name, body: text[h.end:], decimalMarks: map[string]byte{}, durations: map[string]events.Duration{}}
	return t, t.HeaderError(h.check())
}

// ErrNoHeader is the error of [Open] if no line is close to the header of a layout.
var ErrNoHeader = errors.New("no header was found")

// HeaderError adds the header's place to an error, unless that is nil.
func (t *Table) HeaderError(err error) error { return t.errorAt(t.line, err) }

func (t *Table) errorAt(line int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d: %w", t.Name, line, err)
}

// Each calls read for each row, until one has an error. The row is valid only during the call.
func (t *Table) Each(read func(*Row)) error {
	rows := 0
	for r := range t.rows() {
		if r.fragment {
			t.Fragments = append(t.Fragments, r.Line)
			continue
		}
		if r.err == nil {
			read(r)
		}
		if r.err != nil {
			return t.errorAt(r.Line, r.err)
		}
		rows++
	}
	if rows == 0 {
		return t.HeaderError(errors.New("there are no rows below the header"))
	}
	return nil
}

// cellsAt yields the cells at an index that are not empty, in the rows that can be read.
func (t *Table) cellsAt(index int) iter.Seq[string] {
	return func(yield func(string) bool) {
		for r := range t.rows() {
			if cell := r.at(index); r.err == nil && cell != "" && !yield(cell) {
				return
			}
		}
	}
}

func (t *Table) rows() iter.Seq[*Row] {
	if t.isUnquoted() {
		return t.unquotedRows
	}
	return t.csvRows
}

func (t *Table) csvRows(yield func(*Row) bool) {
	records := newCSVReader(t.body, t.separator)
	records.ReuseRecord = true
	for r := new(Row); ; {
		cells, err := records.Read()
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			yield(&Row{Line: t.line + fault.StartLine, err: fault.Err})
			return
		}
		if errors.Is(err, io.EOF) {
			return
		}
		if t.isFiller(cells) {
			continue
		}
		line, _ := records.FieldPos(0)
		*r = Row{table: t, Line: t.line + line, cells: cells}
		if len(cells) > len(t.cells) && !IsBlank(cells[len(t.cells):]) {
			r.Failf("the row has %d cells, and the header only %d", len(cells), len(t.cells))
		}
		if !yield(r) {
			return
		}
	}
}

func newCSVReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.TrimLeadingSpace = separator != '\t' // with tabs, that would swallow empty cells
	return reader
}
