package table

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/timetext"
)

// TimeUnits are the [Column.Units] of times and durations.
var TimeUnits = map[string]string{
	"ms": "ms", "s": "s", "sec": "s", "secs": "s", "seconds": "s", "min": "m", "mins": "m", "minutes": "m",
	"h": "h", "hr": "h", "hrs": "h", "hours": "h", "days": "d",
}

// Duration reads seconds, or a duration such as 90m or 01:30:00.
func (r *Row) Duration(column string) events.Duration {
	number, unit := r.number(column)
	if number == "" {
		r.Check(column, errors.New("the cell is empty; expected seconds, or a duration such as 90m"))
	}
	d, err := r.table.parseDuration(number + unit)
	r.Check(column, err)
	return d
}

func (t *Table) parseDuration(text string) (events.Duration, error) {
	if n, err := strconv.ParseUint(text, 10, 31); err == nil { // by far the most common, and much quicker
		return events.Duration(n) * events.Duration(time.Second), nil
	}
	if d, known := t.durations[text]; known {
		return d, nil
	}
	d, err := timetext.ParseDuration(text)
	if err == nil {
		t.durations[strings.Clone(text)] = d
	}
	return d, err
}

// timeKind is a way to give a time. Times of different kinds cannot be put in order.
type timeKind string

const (
	counted  timeKind = "a number or a duration"
	zoned    timeKind = "a date with a zone"
	zoneless timeKind = "a date with no zone"
)

// Time reads a date, Unix milliseconds, or the seconds or the duration since time 0. A date with no zone is in UTC.
func (r *Row) Time(column string) events.Time {
	cell := r.Text(column)
	at, kind, err := r.time(column, cell)
	switch first := cmp.Or(r.table.timeKind, kind); {
	case cell == "":
		r.Check(column, errors.New("the cell is empty; expected seconds, or a time such as 2026-03-01 09:00:00"))
	case err != nil:
		r.Failf("%s: %.40q: %w", column, cell, err)
	case at < 0:
		r.Failf("%s: %.40q is before 1970", column, cell)
	case kind != first:
		r.Failf("%s: %.40q is %s, and an earlier time is %s; write them all in one way", column, cell, kind, first)
	default:
		r.table.timeKind = kind
	}
	return at
}

var hasZone = regexp.MustCompile(`(?i)(?:Z|UTC|:\d\d(?:\.\d+)? ?[-+]\d\d:?\d\d)$`)

func (r *Row) time(column, cell string) (events.Time, timeKind, error) {
	if len(cell) == len(time.DateTime) { // the usual form, which is much quicker to read than to tell from the others
		if t, err := time.Parse(time.DateTime, strings.Replace(cell, "T", " ", 1)); err == nil {
			return events.Time(t.UnixMilli()), zoneless, nil
		}
	}
	if !isDigits(cell) {
		iso, err := r.table.isoDate(cell)
		if err != nil {
			return 0, "", err
		}
		if at, err := timetext.ParseTime(iso, time.UTC); err == nil && hasZone.MatchString(iso) {
			return at, zoned, nil
		} else if err == nil {
			return at, zoneless, nil
		}
	}
	number, unit := r.number(column)
	if r.table.timeKind == "" && unit == "" && r.table.couldBeDates(column) {
		err := errors.New("the column's numbers could be dates; write those as in 2026-03-01 09:00:00")
		if r.table.places[column].Units != nil {
			err = fmt.Errorf("%w, or name it %s_seconds if they are not", err, column)
		}
		return 0, "", err
	}
	if n, err := strconv.ParseInt(number, 10, 64); err == nil && (unit == "" || unit == "ms") && n >= timetext.LeastMillis && n < 100*timetext.LeastMillis {
		return events.Time(n), counted, nil
	}
	d, err := r.table.parseDuration(number + unit)
	if err != nil {
		return 0, "", errors.New("expected seconds, or a time such as 2026-03-01 09:00:00")
	}
	return events.Time(0).Add(d), counted, nil
}

// dateInDigits matches one such as 20260314 or 202603140900.
var dateInDigits = regexp.MustCompile(`^20[1-3]\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d[0-5]\d)?$`)

// couldBeDates reports whether each cell of a column is a day from 2010 to 2039, in digits or as a spreadsheet counts it.
func (t *Table) couldBeDates(column string) bool {
	const firstDay, lastDay = 40179, 51135
	for cell := range t.cellsAt(t.places[column].index) {
		day, _ := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64) // 0 if it is no number
		if (day < firstDay || day > lastDay) && !dateInDigits.MatchString(cell) {
			return false
		}
	}
	return true
}

// dateOrder is what a file's dates show about one such as 01/02/2026.
type dateOrder struct{ searched, dayFirst, monthFirst bool }

var (
	localDate = regexp.MustCompile(`^(\d\d?)([/.-])(\d\d?)[/.-](\d{4}|\d\d)\b`)
	// dateAndClock splits a cell into a date, a time of day, AM or PM, and a zone.
	dateAndClock = regexp.MustCompile(`(?i)^(.+?)(?:(?:T|,? +)(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?)\p{Zs}*([AP]M)?(.*))?$`)
	dateLayouts  = []string{"2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006"}
)

// isoDate rewrites a date as a spreadsheet shows it, such as 3/15/2026 9:00 PM. It returns any other text unchanged.
func (t *Table) isoDate(cell string) (string, error) {
	parts := dateAndClock.FindStringSubmatch(cell)
	if parts == nil {
		return cell, nil
	}
	layouts := dateLayouts
	if local := localDate.FindStringSubmatch(parts[1]); local != nil {
		layout, err := t.localLayout(local)
		if err != nil {
			return "", err
		}
		layouts = []string{layout}
	}
	for _, layout := range layouts {
		if day, err := time.Parse(layout, parts[1]); err == nil {
			return day.Format(time.DateOnly) + isoClock(parts[2], parts[3], parts[4]) + parts[5], nil
		}
	}
	return cell, nil
}

func isoClock(hours, rest, half string) string {
	hour, err := strconv.Atoi(hours)
	if err != nil {
		return ""
	}
	if half != "" {
		hour %= 12
	}
	if strings.EqualFold(half, "PM") {
		hour += 12
	}
	return fmt.Sprintf(" %02d%s", hour, rest)
}

// localLayout returns the layout of a date that ends in its year. With dots, the day comes first. Otherwise the file's dates must show which does.
func (t *Table) localLayout(date []string) (string, error) {
	separator, year := date[2], "2006"[4-len(date[4]):]
	switch order := t.dateOrder(); {
	case separator == "." || order.dayFirst && !order.monthFirst:
		return strings.Join([]string{"2", "1", year}, separator), nil
	case order.monthFirst && !order.dayFirst:
		return strings.Join([]string{"1", "2", year}, separator), nil
	}
	return "", errors.New("the day or the month could come first; write dates as in 2026-03-01")
}

func (t *Table) dateOrder() dateOrder {
	if t.dates.searched {
		return t.dates
	}
	t.dates.searched = true
	isDay := func(number string) bool { return len(number) == 2 && number > "12" }
	for r := range t.rows() {
		for _, p := range t.places {
			if date := localDate.FindStringSubmatch(r.at(p.index)); date != nil {
				t.dates.dayFirst = t.dates.dayFirst || isDay(date[1])
				t.dates.monthFirst = t.dates.monthFirst || isDay(date[3])
			}
		}
	}
	return t.dates
}
