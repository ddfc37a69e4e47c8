package text

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/allot/allot/events"
)

// TimeUnit is what a report of usage counts time in.
type TimeUnit string

// The units.
const (
	Seconds TimeUnit = "seconds"
	Hours   TimeUnit = "hours"
)

func (unit TimeUnit) seconds() int64 {
	if unit == Hours {
		return 3600
	}
	return 1
}

// Usage is the table of usage, rounded, with its period in the given zone.
func Usage(u *events.UsageReply, unit TimeUnit, zone *time.Location) string {
	rows := UsageRows(u, unit, strings.ToUpper)
	from := Pick(u.From == 0, "the start of the log", timeIn(zone, time.RFC3339, u.From))
	return Table(rows) + "\namounts are resource-" + string(unit) + ", from " + from + " to " + timeIn(zone, time.RFC3339, u.To) + "\n" + UsageTrimmed(u, zone)
}

// UsageRows returns the headings in the given case, a row for each of the reply's, and their total if there are several.
func UsageRows(u *events.UsageReply, unit TimeUnit, inCase func(string) string) [][]string {
	resources := usedResources(u.Usage)
	rows := [][]string{append(Mapped(groupHeadings(u.By), inCase), Mapped(resources, func(name string) string {
		return inCase(name) + Pick(events.CountsBytes(name), " (GiB)", "")
	})...)}
	totals := map[string]float64{}
	for _, row := range u.Usage {
		rows = append(rows, append(Mapped(groupCells(u.By, row), func(cell string) string { return cmp.Or(cell, "(none)") }), Mapped(resources, func(name string) string {
			seconds, _ := row.ResourceSeconds[name].Float64() // one that is left out is 0
			totals[name] += seconds
			return rounded(name, seconds, unit)
		})...))
	}
	if len(u.Usage) > 1 {
		rows = append(rows, append([]string{"total", ""}[:len(groupHeadings(u.By))], Mapped(resources, func(name string) string { return rounded(name, totals[name], unit) })...))
	}
	return rows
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

// UsageCutShort returns a line that warns that the log ends before the time that was asked for, or "" if it does not.
func UsageCutShort(u *events.UsageReply, asked events.Time, zone *time.Location) string {
	return Pick(asked <= u.To, "", "the log reaches only to "+timeIn(zone, time.RFC3339, u.To)+", so nothing after that is counted\n")
}

func rounded(resource string, seconds float64, unit TimeUnit) string {
	if events.CountsBytes(resource) {
		seconds /= float64(events.GiB)
	}
	return humanize.Commaf(math.Round(seconds/float64(unit.seconds())*1000) / 1000)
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

// UsageCSV has the rows of [Usage], and a column for each resource. Seconds are exact. Hours are rounded, and count bytes in GiB.
func UsageCSV(u *events.UsageReply, unit TimeUnit) string {
	resources := usedResources(u.Usage)
	rows := [][]string{append(Mapped(groupHeadings(u.By), textCell), Mapped(resources, func(name string) string { return textCell(csvHeading(name, unit)) })...)}
	for _, row := range u.Usage {
		rows = append(rows, slices.Concat(Mapped(groupCells(u.By, row), textCell),
			Mapped(resources, func(name string) string { return csvAmount(name, cmp.Or(row.ResourceSeconds[name], "0"), unit) })))
	}
	var out strings.Builder
	_ = csv.NewWriter(&out).WriteAll(rows) // memory cannot fail
	return out.String()
}

func csvHeading(resource string, unit TimeUnit) string {
	return resource + Pick(unit == Hours && events.CountsBytes(resource), "_gib_", "_") + string(unit)
}

func csvAmount(resource string, seconds json.Number, unit TimeUnit) string {
	switch {
	case unit == Seconds:
		return seconds.String()
	case events.CountsBytes(resource):
		return divided(seconds, Hours.seconds()*int64(events.GiB)).String()
	}
	return divided(seconds, Hours.seconds()).String()
}

// divided rounds to six decimals. It uses no float, as an amount may have more digits than one holds.
func divided(amount json.Number, by int64) json.Number {
	exact, isNumber := new(big.Rat).SetString(amount.String())
	if !isNumber {
		return amount
	}
	decimal := exact.Quo(exact, big.NewRat(by, 1)).FloatString(6)
	return json.Number(strings.TrimSuffix(strings.TrimRight(decimal, "0"), "."))
}

// UsageInHours is a reply whose rows have hours too, for JSON.
type UsageInHours struct {
	*events.UsageReply
	Usage []usageRow `json:"usage"`
}

type usageRow struct {
	events.Usage
	// ResourceHours has the units of ResourceSeconds, so memory is in byte-hours.
	ResourceHours map[string]json.Number `json:"resource_hours"`
}

// InHours adds hours to each row.
func InHours(u *events.UsageReply) UsageInHours {
	rows := make([]usageRow, len(u.Usage))
	for i, row := range u.Usage {
		rows[i] = usageRow{row, map[string]json.Number{}}
		for resource, seconds := range row.ResourceSeconds {
			rows[i].ResourceHours[resource] = divided(seconds, Hours.seconds())
		}
	}
	return UsageInHours{u, rows}
}

// notPlainText matches what a spreadsheet may read as a formula, a number, a boolean or a date such as mar-1.
var notPlainText = regexp.MustCompile(`(?i)^([^a-z_]|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-.\d]*\d$)`)

// textCell puts an apostrophe before a name that a spreadsheet would not read as text. No real name contains one.
func textCell(name string) string { return Pick(notPlainText.MatchString(name), "'", "") + Safe(name) }
