package table

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
)

// MaxWhole keeps the product of two cells, or of a cell and a unit, from overflowing.
const MaxWhole = 1 << 31

var (
	// numeric splits a cell into a number, which may have marks between its digits, and the rest.
	numeric = regexp.MustCompile(`^([-+]?[.,]?\d+(?:[.,'’\p{Zs}]\d+)*(?:[eE][-+]?\d+)?)\p{Zs}*([a-zA-Z]*)$`)
	// ambiguous matches a number such as 1,500, whose one mark could be a thousands separator or a decimal point.
	ambiguous = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
	// grouped matches a number with thousands separators, and perhaps decimals.
	grouped = regexp.MustCompile(`^([-+]?[1-9]\d{0,2}(?:(?:,\d{3})+|(?:\.\d{3})+|(?:['’\p{Zs}]\d{3})+))(?:([.,])(\d+))?$`)
	mark    = regexp.MustCompile(`[.,'’\p{Zs}]`)
)

// ByteUnits are the [Column.Units] of memory and disk.
var ByteUnits = map[string]string{
	"bytes": "B", "kb": "KB", "kib": "Ki", "mb": "MB", "mib": "Mi", "mi": "Mi",
	"g": "G", "gb": "GB", "gib": "Gi", "gi": "Gi", "t": "T", "tb": "TB", "tib": "Ti", "ti": "Ti",
}

func isDigits(cell string) bool { return cell != "" && strings.Trim(cell, "0123456789") == "" }

// number returns a cell's number in plain form, and its unit or else the header's. If the cell is no number, it is returned whole.
func (r *Row) number(column string) (number, unit string) {
	cell, unit := r.Text(column), r.table.places[column].unit
	if isDigits(cell) {
		return cell, unit
	}
	if strings.Contains(cell, ":") { // a clock, which need not wait for the pattern
		return cell, ""
	}
	parts := numeric.FindStringSubmatch(cell)
	if parts == nil {
		return cell, ""
	}
	if number = parts[1]; parts[2] != "" {
		unit = parts[2]
	}
	if !ambiguous.MatchString(number) {
		number, _ = plain(number)
		return number, unit
	}
	switch used, decimal := number[len(number)-4], r.table.decimalMark(column); {
	case used == decimal:
	case decimal != 0, used == ',' && r.table.separator == ',': // where commas separate cells, they are not decimal points
		return mark.ReplaceAllString(number, ""), unit
	case r.table.separator != ',' || strings.HasSuffix(number, "0"):
		r.Failf("%s: %q could have thousands or decimals; write it as plain digits, or with more or fewer decimals", column, cell)
	}
	return strings.Replace(number, ",", ".", 1), unit
}

// plain rewrites a number that is not ambiguous, and returns the decimal mark that it has or implies, or 0.
func plain(number string) (_ string, decimal byte) {
	if parts := grouped.FindStringSubmatch(number); parts != nil && !strings.ContainsAny(parts[1], parts[2]) {
		whole := mark.ReplaceAllString(parts[1], "")
		if parts[2] != "" {
			return whole + "." + parts[3], parts[2][0]
		}
		return whole, map[string]byte{",": '.', ".": ','}[mark.FindString(number)]
	}
	if i := strings.IndexAny(number, ".,"); i >= 0 {
		decimal = number[i]
	}
	return strings.Replace(number, ",", ".", 1), decimal
}

// decimalMark returns the one that a column's other numbers show, or 0 if they show none or both.
func (t *Table) decimalMark(column string) byte {
	found, known := t.decimalMarks[column]
	if known {
		return found
	}
	shown := map[byte]bool{}
	for cell := range t.cellsAt(t.places[column].index) {
		if parts := numeric.FindStringSubmatch(cell); parts != nil && !ambiguous.MatchString(parts[1]) {
			if _, decimal := plain(parts[1]); decimal != 0 {
				found, shown[decimal] = decimal, true
			}
		}
	}
	if len(shown) > 1 {
		found = 0
	}
	t.decimalMarks[column] = found
	return found
}

// Whole reads a whole number that is not negative, such as 64000, 64000.0, 6.4E+04 or "64,000".
func (r *Row) Whole(column string) int {
	if r.Text(column) == "" {
		r.Check(column, errors.New("the cell is empty; expected a whole number"))
	}
	return r.Integer(column, 0, MaxWhole)
}

// Integer reads a whole number in a range. An empty cell is 0.
func (r *Row) Integer(column string, least, most int) int {
	number, unit := r.number(column)
	if number == "" {
		return 0
	}
	n, err := strconv.ParseFloat(number+unit, 64)
	if err != nil || n < float64(least) || n > float64(most) || n != math.Trunc(n) {
		r.Failf("%s: expected a whole number from %d to %d, got %.40q", column, least, most, r.Text(column))
		return 0
	}
	return int(n)
}

// Quantity reads the column that is named for a resource. An empty cell, or a dash, is 0.
func (r *Row) Quantity(resource string) events.Quantity {
	number, unit := r.number(resource)
	if number == "" || number == "-" {
		return 0
	}
	if known := ByteUnits[strings.ToLower(unit)]; known != "" && events.CountsBytes(resource) {
		unit = known
	}
	q, err := events.ParseQuantity(resource, number+unit)
	if err != nil && events.CountsBytes(resource) && unit == "" && numeric.MatchString(number) {
		err = fmt.Errorf("%w, or give the unit in the header, as in %[2]s_gib or %[2]s_mib", err, resource)
	}
	r.Check(resource, err)
	return q
}

// AddNumeric makes one of [Header.Others] a known column, if most of its cells are amounts of a resource. It reports whether they are.
func (t *Table) AddNumeric(title, name string) bool {
	index, balance := slices.Index(t.cells, title), 0
	for cell := range t.cellsAt(index) {
		if cell != "-" {
			balance--
		}
		if parts := numeric.FindStringSubmatch(cell); parts != nil {
			if _, err := events.ParseQuantity(name, "1"+parts[2]); err == nil {
				balance += 2
			}
		}
	}
	if balance <= 0 || t.Has(name) {
		return false
	}
	t.places[name] = place{Column: &Column{Name: name}, index: index}
	return true
}
