package trace

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// maxWhole keeps the product of two cells, or of a cell and a unit, from overflowing.
const maxWhole = 1 << 31

var (
	// ambiguous matches a number such as 1,500, whose one mark could be a thousands separator or a decimal point.
	ambiguous = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	// grouped matches a number with thousands separators, and optional decimals that are zero.
	grouped = regexp.MustCompile(`^([1-9]\d{0,2}(?:[,.'’\p{Zs}]\d{3})+)(?:[.,]00?)?$`)
	digit   = regexp.MustCompile(`\d+`)
)

// parseWhole reads a whole number as a spreadsheet may have saved it: 64000,
// 64000.0, 6.4E+04 or "64,000".
func parseWhole(cell string, separator rune) (int64, error) {
	if cell == "" {
		return 0, errors.New("the cell is empty; expected a whole number")
	}
	// In a comma-separated file, a comma in a number cannot be a decimal point.
	if ambiguous.MatchString(cell) && (separator != ',' || strings.Contains(cell, ".")) {
		return 0, fmt.Errorf("%q could have thousands or decimals; write it as plain digits", cell)
	}
	plain := strings.Replace(cell, ",", ".", 1)
	if match := grouped.FindStringSubmatch(cell); match != nil {
		plain = strings.Join(digit.FindAllString(match[1], -1), "")
	}
	n, err := strconv.ParseFloat(plain, 64)
	if err != nil || n < 0 || n > maxWhole || n != math.Trunc(n) {
		return 0, fmt.Errorf("expected a whole number from 0 to %d, got %.40q", int64(maxWhole), cell)
	}
	return int64(n), nil
}
