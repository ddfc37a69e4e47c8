package main

import (
	"bufio"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// results has every value that was reported, and the benchmarks in the order that they first ran.
type results struct {
	values map[metric][]float64
	names  []string
}

// metric identifies one figure of a benchmark. The name has no "Benchmark" prefix, and no suffix for the number of processors.
type metric struct{ name, unit string }

var resultLine = regexp.MustCompile(`^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+(.*)$`)

func parse(output io.Reader) (results, error) {
	r, failed := results{values: map[metric][]float64{}}, false
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		failed = failed || strings.HasPrefix(lines.Text(), "FAIL")
		if match := resultLine.FindStringSubmatch(lines.Text()); match != nil {
			r.add(match[1], strings.Fields(match[2]))
		}
	}
	if failed {
		return r, errors.New("a benchmark failed")
	}
	return r, lines.Err()
}

func (r *results) add(name string, fields []string) {
	if !slices.Contains(r.names, name) {
		r.names = append(r.names, name)
	}
	for ; len(fields) >= 2; fields = fields[2:] {
		if value, err := strconv.ParseFloat(fields[0], 64); err == nil {
			m := metric{name, fields[1]}
			r.values[m] = append(r.values[m], value)
		}
	}
}

// of returns the median of a metric's values, or NaN if it has none. Of two middle values, it returns the higher.
func (r results) of(name, unit string) float64 {
	values := slices.Sorted(slices.Values(r.values[metric{name, unit}]))
	if len(values) == 0 {
		return math.NaN()
	}
	return values[len(values)/2]
}

// under returns the benchmarks whose names have a prefix.
func (r results) under(prefix string) []string {
	return slices.DeleteFunc(slices.Clone(r.names), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}
