package text

import (
	"cmp"
	"encoding/csv"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/allot/allot/events"
)

// Usage is the table of resource-seconds, rounded, with its period in the given zone.
func Usage(u *events.UsageReply, zone *time.Location) string {
	resources := usedResources(u.Usage)
	rows := [][]string{append(Mapped(groupHeadings(u.By), strings.ToUpper), Mapped(resources, func(name string) string {
		return strings.ToUpper(name) + Pick(events.CountsBytes(name), " (GiB)", "")
	})...)}
	totals := map[string]float64{}
	for _, row := range u.Usage {
		rows = append(rows, append(Mapped(groupCells(u.By, row), func(cell string) string { return cmp.Or(cell, "(none)") }), Mapped(resources, func(name string) string {
			seconds, _ := row.ResourceSeconds[name].Float64() // one that is left out is 0
			totals[name] += seconds
			return roundedSeconds(name, seconds)
		})...))
	}
	if len(u.Usage) > 1 {
		rows = append(rows, append([]string{"total", ""}[:len(groupHeadings(u.By))], Mapped(resources, func(name string) string { return roundedSeconds(name, totals[name]) })...))
	}
	from := Pick(u.From == 0, "the start of the log", timeIn(zone, time.RFC3339, u.From))
	return Table(rows) + "\namounts are resource-seconds, from " + from + " to " + timeIn(zone, time.RFC3339, u.To) + "\n" + UsageTrimmed(u, zone)
}

// groupHeadings names the columns that say what a row stands for, and groupCells fills them.
func groupHeadings(by events.Grouping) []string {
	if by == "" {
		return []string{"queue", "user"}
	}
	key, _ := by.Label()
	return []string{key}
}

func groupCells(by events.Grouping, row events.Usage) []string {
	if by == "" {
		return []string{row.Queue, row.User}
	}
	return []string{cmp.Or(row.Queue, row.User, row.Label)}
}

// UsageTrimmed returns a line that warns that a trim has shortened the period, or "" if none has.
func UsageTrimmed(u *events.UsageReply, zone *time.Location) string {
	return Pick(u.Trimmed == nil, "", "the log is trimmed, so nothing before "+timeIn(zone, time.RFC3339, u.From)+" is counted\n")
}

func roundedSeconds(resource string, seconds float64) string {
	if events.CountsBytes(resource) {
		seconds /= float64(events.GiB)
	}
	return humanize.Commaf(math.Round(seconds*1000) / 1000)
}

func usedResources(usage []events.Usage) []string {
	used := events.Resources{}
	for _, row := range usage {
		for name := range row.ResourceSeconds {
			used[name] = 0
		}
	}
	return ResourceNames(used)
}

// UsageCSV has the rows of [Usage], and a column of exact resource-seconds for each resource.
func UsageCSV(u *events.UsageReply) string {
	resources := usedResources(u.Usage)
	rows := [][]string{append(Mapped(groupHeadings(u.By), textCell), Mapped(resources, func(name string) string { return textCell(name + "_seconds") })...)}
	for _, row := range u.Usage {
		rows = append(rows, slices.Concat(Mapped(groupCells(u.By, row), textCell),
			Mapped(resources, func(name string) string { return cmp.Or(row.ResourceSeconds[name].String(), "0") })))
	}
	var out strings.Builder
	_ = csv.NewWriter(&out).WriteAll(rows) // memory cannot fail
	return out.String()
}

// notPlainText matches what a spreadsheet may read as a formula, a number, a boolean or a date such as mar-1.
var notPlainText = regexp.MustCompile(`(?i)^([^a-z_]|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-.\d]*\d$)`)

// textCell puts an apostrophe before a name that a spreadsheet would not read as text. No real name contains one.
func textCell(name string) string { return Pick(notPlainText.MatchString(name), "'", "") + Safe(name) }
