package table

import (
	"fmt"
	"slices"
	"strings"
)

// Row is one record of a table. It keeps its first error, so its cells can be read without checking each.
type Row struct {
	Line int

	table    *Table
	cells    []string
	fragment bool
	err      error
}

// Failf gives the row an error.
func (r *Row) Failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// Check gives the row an error, unless that is nil. The column may be "", for an error of the whole row.
func (r *Row) Check(column string, err error) {
	switch {
	case err == nil:
	case column == "":
		r.Failf("%w", err)
	default:
		r.Failf("%s: %w", column, err)
	}
}

// Text returns a cell, or "" if the file or the row lacks it.
func (r *Row) Text(column string) string {
	if p, has := r.table.places[column]; has {
		return r.at(p.index)
	}
	return ""
}

func (r *Row) at(index int) string {
	if index < len(r.cells) {
		return strings.TrimSpace(r.cells[index])
	}
	return ""
}

// IsUnset reports whether a cell is empty, or has a word that people and programs write in place of a time or a limit.
func (r *Row) IsUnset(column string) bool {
	switch strings.ToLower(r.Text(column)) {
	case "", "-", "n/a", "na", "nan", "nat", "null", "none", "unknown", "unlimited", "partition_limit", "invalid":
		return true
	}
	return false
}

// Name returns a cell that names its row. It fails for a row of totals.
func (r *Row) Name(column string) string {
	name := r.Text(column)
	if slices.Contains([]string{"total", "totals", "grandtotal", "sum"}, Letters(name)) {
		r.Failf("%s: %q looks like the sum of the other rows; remove the row, or rename it", column, name)
	}
	return strings.Clone(name) // so that the rest of the row can be freed
}

// Flag reads yes or no. An empty cell is no.
func (r *Row) Flag(column string) bool {
	switch cell := r.Text(column); strings.ToLower(cell) {
	case "true", "t", "yes", "y", "1", "1.0", "on", "x":
		return true
	case "false", "f", "no", "n", "0", "0.0", "off", "":
	default:
		r.Failf("%s: expected true or false, got %.40q", column, cell)
	}
	return false
}
