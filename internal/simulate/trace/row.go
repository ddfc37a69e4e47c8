package trace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// row is one record of a table. It keeps its first error.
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

// isFiller is true for an empty row, a comment, or a repeated header, as in concatenated files.
func (r *row) isFiller() bool {
	comment := strings.HasPrefix(r.cells[0], "#") && len(r.cells) < len(r.columns)
	return isBlank(r.cells) || comment || slices.Equal(r.cells, r.header.cells)
}

// checkShape checks that the row fits the header, and that its name is valid and not yet seen.
func (r *row) checkShape(nameColumn string, seen map[string]int) {
	if width := len(r.header.cells); len(r.cells) > width && !isBlank(r.cells[width:]) {
		r.failf("the row has %d cells, and the header only %d", len(r.cells), width)
	}
	name := r.text(nameColumn)
	if slices.Contains([]string{"total", "totals", "grandtotal", "sum"}, letters(name)) {
		r.failf("%s: %q looks like the sum of the other rows; remove the row, or rename it", nameColumn, name)
	}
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
