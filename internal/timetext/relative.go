package timetext

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/allot/allot/events"
)

// Examples of what a [Reader] takes, for help and errors.
const (
	PastForms   = "-5m, 2026-03-01 or '2026-03-01 09:00:00'"
	FutureForms = "+2h, 18:00, 'tomorrow 09:00' or 2026-03-01T09:00"
)

// LeastMillis is in 1973. A smaller number is more likely a duration, a date or Unix seconds than Unix milliseconds.
const LeastMillis = 100_000_000_000

var (
	timeOfDay = regexp.MustCompile(`^(yesterday|today|tomorrow)? *(\d\d?:\d\d(?::\d\d)?)?$`)
	signed    = regexp.MustCompile(`(?i)^(?:now)? *([+-]) *(.+)$|^(in) (.+)$|^(.+) ago$`)
	// partDate, such as 3-15 or 2026-03, is also one of Slurm's durations.
	partDate = regexp.MustCompile(`^\d+-\d`)
)

// Reader reads a time that may be relative to the present. It takes the forms of [ParseTime], Unix milliseconds,
// "now", a duration with or without a sign, and a time of day.
type Reader struct {
	// Now also gives the zone.
	Now time.Time
	// After is set for a time to come: a duration with no sign lies ahead of Now, and a time of day is the first after this.
	// Otherwise both lie behind Now.
	After time.Time
}

// Read reads one time.
func (r Reader) Read(text string) (events.Time, error) {
	text = strings.TrimSpace(text)
	lower := strings.ToLower(text)
	if lower == "now" {
		return millis(r.Now), nil
	} else if parts := timeOfDay.FindStringSubmatch(lower); parts != nil && text != "" {
		return r.timeOfDay(parts[1], cmp.Or(parts[2], "0:00"))
	} else if number, err := strconv.ParseUint(text, 10, 63); err == nil {
		return r.number(int64(number))
	} else if t, err := ParseTime(text, r.Now.Location()); !errors.Is(err, ErrNoTime) {
		return t, err
	}
	return r.fromNow(text)
}

func (r Reader) ahead() bool { return !r.After.IsZero() }

// number takes Unix milliseconds, and says what to write for a number that is probably something else.
func (r Reader) number(number int64) (events.Time, error) {
	for digits, dashed := range map[string]string{"20060102": time.DateOnly, "200601021504": "2006-01-02T15:04", "20060102150405": "2006-01-02T15:04:05"} {
		if t, err := time.Parse(digits, strconv.FormatInt(number, 10)); err == nil && t.Year() >= 1970 && t.Year() < 2200 {
			return 0, fmt.Errorf("a bare number is Unix milliseconds; for a date, write %s", t.Format(dashed))
		}
	}
	switch {
	case number >= 100*LeastMillis: // in the year 2286
		return 0, errors.New("that is too large for Unix milliseconds")
	case number >= LeastMillis:
		return events.Time(number), nil
	case number >= LeastMillis/1000:
		return 0, fmt.Errorf("a bare number is Unix milliseconds; for seconds, write %d000 or %s", number, events.Time(number*1000).Text())
	}
	return 0, errors.New("a bare number is unclear; write a time such as " + r.forms())
}

func (r Reader) forms() string {
	if r.ahead() {
		return FutureForms
	}
	return PastForms
}

func (r Reader) fromNow(text string) (events.Time, error) {
	length, ahead := text, r.ahead()
	parts := signed.FindStringSubmatch(text)
	if parts != nil {
		length, ahead = parts[2]+parts[4]+parts[5], parts[1] == "+" || parts[3] != ""
	}
	d, err := ParseDurationWithUnit(length)
	if parts == nil && (err != nil || partDate.MatchString(text)) {
		return 0, errors.New("expected a time such as " + r.forms())
	} else if !ahead {
		d = -d
	}
	return millis(r.Now).Add(d), err
}

func (r Reader) timeOfDay(day, clock string) (events.Time, error) {
	hour, err := time.Parse(time.TimeOnly, clock+strings.Repeat(":00", 2-strings.Count(clock, ":")))
	if err != nil {
		return 0, fmt.Errorf("%s is not a time of day", clock)
	}
	date, clock := r.Now, hour.Format(time.TimeOnly)
	switch {
	case day == "tomorrow":
		date = r.Now.AddDate(0, 0, 1)
	case day == "yesterday", day == "" && !r.ahead() && clock > r.Now.Format(time.TimeOnly):
		date = r.Now.AddDate(0, 0, -1)
	case day == "" && r.ahead() && clock > r.After.Format(time.TimeOnly):
		date = r.After
	case day == "" && r.ahead():
		date = r.After.AddDate(0, 0, 1)
	}
	return inZone(hour.AddDate(date.Year(), int(date.Month())-1, date.Day()-1), r.Now.Location())
}
