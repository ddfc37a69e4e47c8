package main

import (
	"math"
	"strconv"

	"github.com/dustin/go-humanize"
)

// notRun stands in a table for a figure that no benchmark reported.
const notRun = "not run"

// number writes three significant digits, which is already more than the noise allows.
func number(v float64, unit string) string {
	if math.IsNaN(v) {
		return notRun
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)
	return humanize.Commaf(rounded) + unit
}

func rate(v float64) string { return number(v, "/s") }

// micros writes a number of microseconds in the unit that suits it. The three functions after it take other units.
func micros(v float64) string {
	switch {
	case v >= 1e6:
		return number(v/1e6, " s")
	case v >= 1e3:
		return number(v/1e3, " ms")
	}
	return number(v, " µs")
}

func nanos(v float64) string   { return micros(v / 1e3) }
func millis(v float64) string  { return micros(v * 1e3) }
func seconds(v float64) string { return micros(v * 1e6) }
