// Package text formats views, explanations and decisions for a terminal.
//
// Its output never contains a control code other than the newline that ends a line, whatever users have put in names and values.
package text

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/allot/allot/events"
)

// maxListed is how many values of a list are shown. The rest are only counted.
const maxListed = 5

// Safe escapes the characters that a terminal would act on, or would not show.
func Safe(text string) string {
	var out strings.Builder
	for _, c := range text {
		if strconv.IsPrint(c) {
			out.WriteRune(c)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(c), "'"))
		}
	}
	return out.String()
}

// SafeJSON escapes the control codes that JSON allows unescaped in a string. The decoded value is unchanged.
func SafeJSON(data []byte) string { return jsonControls.Replace(string(data)) }

var jsonControls = func() *strings.Replacer {
	var pairs []string
	for c := '\x7f'; unicode.IsControl(c); c++ {
		pairs = append(pairs, string(c), fmt.Sprintf(`\u%04x`, c))
	}
	return strings.NewReplacer(pairs...)
}()

// Count writes "1 node" or "1,213 nodes".
func Count(n int, noun string) string { return Number(n) + " " + noun + Pick(n == 1, "", "s") }

// Number writes a whole number with thousands separators.
func Number(n int) string { return humanize.Comma(int64(n)) }

// Pick returns yes if the condition holds, and no otherwise.
func Pick(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// Resources writes "2 cpu, 8 GiB memory".
func Resources(r events.Resources) string {
	var parts []string
	for _, name := range ResourceNames(r) {
		if r[name] != 0 {
			parts = append(parts, amountOf(name, r[name].Number(name)))
		}
	}
	return Safe(cmp.Or(strings.Join(parts, ", "), "nothing"))
}

// ResourceNames returns the resources that appear in any of the maps: cpu, memory, gpu and disk first, and then the rest by name.
func ResourceNames(all ...events.Resources) []string {
	union := events.Resources{}
	for _, r := range all {
		maps.Copy(union, r)
	}
	lastFirst := []string{events.Disk, events.GPU, events.Memory, events.CPU}
	names := union.Names()
	slices.SortStableFunc(names, func(a, b string) int { return slices.Index(lastFirst, b) - slices.Index(lastFirst, a) })
	return names
}

// amountOf writes "8 GiB memory".
func amountOf(resource string, n events.Number) string { return amount(resource, n) + " " + resource }

// amount writes "8 GiB" or "0.5". Bytes are cut to two decimals.
func amount(resource string, n events.Number) string {
	size := n.Float64()
	if !events.CountsBytes(resource) || size == 0 {
		return n.String()
	}
	units := []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	for ; size >= 1024; size /= 1024 {
		units = units[1:]
	}
	return humanize.FtoaWithDigits(size, 2) + " " + units[0]
}

func timeIn(zone *time.Location, layout string, t events.Time) string {
	return time.UnixMilli(int64(t)).In(zone).Format(layout)
}

// span writes the time from one moment to another in its two largest units.
func span(from, to events.Time) string {
	const day = 24 * time.Hour
	d := (time.Duration(min(max(to-from, 0), math.MaxInt64/1_000_000)) * time.Millisecond).Truncate(time.Second)
	switch {
	case d >= day:
		return fmt.Sprintf("%dd", d/day) + Pick(d%day < time.Hour, "", fmt.Sprintf("%dh", d%day/time.Hour))
	case d >= time.Hour:
		d = d.Truncate(time.Minute)
	}
	return events.Duration(d).String()
}

// length is like span for a duration.
func length(d events.Duration) string { return span(0, events.Time(0).Add(d)) }

// until is like span for a time in the future, which it rounds up to a second.
func until(now, then events.Time) string { return span(now, then+999) }

// When writes "in 5m" for a time in the future, and "at any moment" for any other.
func When(now, then events.Time) string {
	return Pick(then > now, "in "+until(now, then), "at any moment")
}

// series writes "a, b or c". Items past maxListed are only counted.
func series(items []string, conjunction string) string {
	if len(items) > maxListed+1 {
		items = append(items[:maxListed:maxListed], fmt.Sprintf("%d more", len(items)-maxListed))
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	last := len(items) - 1
	return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
}

// Names lists the first few of some names, as in "a, b and c".
func Names(names []string) string { return series(names, "and") }

// someOf is like series, given the first few of count items.
func someOf(items []string, count int) string {
	if count <= len(items) {
		return series(items, "and")
	}
	items = items[:min(len(items), maxListed)]
	return fmt.Sprintf("%s and %s more", strings.Join(items, ", "), Number(count-len(items)))
}

// then puts a separator before a text, unless that is empty.
func then(separator, text string) string { return Pick(text == "", "", separator+text) }

// inBrackets writes " (text)", unless the text is empty.
func inBrackets(text string) string { return Pick(text == "", "", " ("+text+")") }

// clauses joins those of the parts that are not empty.
func clauses(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// words turns a code such as timed_out into words.
func words[T ~string](code T) string { return strings.ReplaceAll(string(code), "_", " ") }

// Page collects lines of output. Linef makes each line [Safe].
type Page struct{ strings.Builder }

// Linef adds one formatted line.
func (p *Page) Linef(format string, args ...any) {
	p.WriteString(Safe(fmt.Sprintf(format, args...)) + "\n")
}

// field writes a label, and its values below one another.
func (p *Page) field(label string, values ...string) {
	for _, value := range values {
		p.Linef("  %-8s  %s", label, value)
		label = ""
	}
}

// Mapped formats each item.
func Mapped[T any](items []T, format func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(item)
	}
	return texts
}

// withoutEmpty removes those of the named columns that have nothing below their heading.
func withoutEmpty(rows [][]string, headings ...string) [][]string {
	for _, heading := range headings {
		column := slices.Index(rows[0], heading)
		if slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			continue
		}
		for i, row := range rows {
			rows[i] = slices.Delete(row, column, column+1)
		}
	}
	return rows
}

// Table aligns rows in columns, and makes each cell safe.
func Table(rows [][]string) string {
	var padded, out strings.Builder
	columns := tabwriter.NewWriter(&padded, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		_, _ = columns.Write([]byte(strings.Join(Mapped(row, Safe), "\t") + "\n")) // memory cannot fail
	}
	_ = columns.Flush()
	for line := range strings.Lines(padded.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return out.String()
}
