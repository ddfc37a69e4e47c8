// Package plot draws the results of a simulation as SVG.
package plot

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/allot/allot/internal/simulate"
	"github.com/allot/allot/internal/text"
)

// Sizes, in pixels.
const (
	chartWidth, chartHeight = 860, 150
	chartPitch, legendPitch = 210, 20
	margin                  = 30
)

// colours are distinguishable with the common kinds of colour blindness.
var colours = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"}

//go:embed plot.svg.tmpl
var source string

var svg = template.Must(template.New("plot").Parse(source))

type drawing struct {
	Height, ChartWidth, ChartHeight int
	Legend                          []line
	Charts                          []chart
}

type chart struct {
	Title          string
	Top            int
	XTicks, YTicks []tick
	Lines          []line
}

type tick struct {
	At    int
	Label string
}

// line represents one config, in the legend or in a chart.
type line struct {
	Name, Colour, Dashes string
	Top                  int
	Points               string
}

// Write draws a chart of the use of each resource, and one of the backlog, with a line for each result.
func Write(w io.Writer, results []*simulate.Result) error {
	d := drawing{ChartWidth: chartWidth, ChartHeight: chartHeight}
	resources, duration, backlog := map[string]float64{}, 1.0, 1.0
	for i, r := range results {
		d.Legend = append(d.Legend, line{
			Name: text.Safe(r.Config), Colour: colours[i%len(colours)], Dashes: fmt.Sprint("6 ", 3*(i/len(colours))), Top: margin + i*legendPitch,
		})
		maps.Copy(resources, r.Allocated)
		duration = max(duration, r.Duration)
		for _, s := range r.Timeline {
			backlog = max(backlog, s.Backlog)
		}
	}
	d.Height = 2*margin + len(results)*legendPitch
	x := timeAxis(duration)
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		use := func(s simulate.Sample) float64 { return 100 * s.Use[name] }
		d.addChart(name+" allocated", x, axis{end: 100, step: 25, unit: 1, suffix: "%"}, results, use)
	}
	step := roundStep(backlog / 4)
	d.addChart("jobs waiting", x, axis{end: step * math.Ceil(backlog/step), step: step, unit: 1}, results,
		func(s simulate.Sample) float64 { return s.Backlog })
	return svg.Execute(w, d)
}

func (d *drawing) addChart(title string, x, y axis, results []*simulate.Result, value func(simulate.Sample) float64) {
	c := chart{Title: title, Top: d.Height, XTicks: x.ticks(chartWidth), YTicks: y.ticks(-chartHeight)}
	for i, r := range results {
		var points strings.Builder
		from := 0.0
		for _, s := range r.Timeline {
			// Under calculator: memory, more cpu can be allocated than there is.
			fmt.Fprintf(&points, "%.1f,%.1f ", (from+s.Until)/2/x.end*chartWidth, -min(value(s)/y.end, 1)*chartHeight)
			from = s.Until
		}
		c.Lines = append(c.Lines, line{Colour: d.Legend[i].Colour, Dashes: d.Legend[i].Dashes, Points: points.String()})
	}
	d.Charts, d.Height = append(d.Charts, c), d.Height+chartPitch
}

// axis runs from 0 to end, with a tick at each step. Labels count in units.
type axis struct {
	end, step, unit float64
	suffix          string
}

func timeAxis(seconds float64) axis {
	a := axis{end: seconds, unit: 1, suffix: " s"}
	for _, larger := range []axis{{unit: 60, suffix: " min"}, {unit: 3600, suffix: " h"}, {unit: 86400, suffix: " days"}} {
		if seconds >= 4*larger.unit {
			a.unit, a.suffix = larger.unit, larger.suffix
		}
	}
	a.step = a.unit * roundStep(seconds/a.unit/8)
	return a
}

// roundStep returns the least of 1, 2, 5, 10, 20 and so on that is not below the given step.
func roundStep(least float64) float64 {
	for power := 1.0; ; power *= 10 {
		for _, step := range []float64{power, 2 * power, 5 * power} {
			if step >= least {
				return step
			}
		}
	}
}

func (a axis) ticks(pixels float64) (ticks []tick) {
	for at := 0.0; at <= a.end; at += a.step {
		ticks = append(ticks, tick{int(math.Round(at / a.end * pixels)), humanize.Commaf(at/a.unit) + a.suffix})
	}
	return ticks
}
