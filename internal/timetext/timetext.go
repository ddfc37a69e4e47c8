// Package timetext reads times and durations as people type them, in flags and in the cells of tables.
// A form with two likely meanings is refused.
package timetext

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/allot/allot/events"
)

var (
	unitWord      = regexp.MustCompile(`([\d.] *)(?:(w)eeks?|(d)ays?|(h)(?:ou)?rs?|(m)in(?:ute)?s?|(s)ec(?:ond)?s?)`)
	perhapsMonths = regexp.MustCompile(`^(\d+)M$`)
)

// ParseDuration reads what [events.ParseDuration] does, in any letter case, and units that are spelt out, as in "2 hours".
func ParseDuration(text string) (events.Duration, error) {
	text = strings.TrimSpace(text)
	if parts := perhapsMonths.FindStringSubmatch(text); parts != nil {
		return 0, fmt.Errorf("that could be minutes or months; write %sm for minutes, or give days, as in 30d", parts[1])
	}
	return events.ParseDuration(unitWord.ReplaceAllString(strings.ToLower(text), "$1$2$3$4$5$6"))
}

// ParseDurationWithUnit also refuses a bare number other than 0, which is seconds to Allot and minutes to Slurm.
func ParseDurationWithUnit(text string) (events.Duration, error) {
	if number, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && number > 0 {
		return 0, fmt.Errorf("give a unit, as in %[1]vs, %[1]vm or %[1]vh", number)
	}
	return ParseDuration(text)
}

// ErrNoTime is the error of [ParseTime] for a text that has none of its forms.
var ErrNoTime = errors.New("expected a date such as 2026-03-01, or a time such as 2026-03-01 09:00:00 or 2026-03-01T09:00:00Z")

// ParseTime reads RFC 3339, or a date with or without a time of day. What names no zone is in zone.
func ParseTime(text string, zone *time.Location) (events.Time, error) {
	if t, isTime := events.When(text).Time(); isTime {
		return t, nil
	}
	if t, err := time.ParseInLocation(time.DateTime+" MST", strings.TrimSpace(text), zone); err == nil && t.Location() == zone {
		return millis(t), nil // Go takes any other zone's abbreviation for UTC
	}
	text = strings.Replace(strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " UTC", "Z", 1), "T", " ", 1)
	if day, err := time.ParseInLocation(time.DateOnly, text, zone); err == nil {
		return millis(day), nil
	}
	for _, layout := range []string{time.DateTime, "2006-01-02 15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			return inZone(clock, zone)
		}
		for _, offset := range []string{"Z07:00", "Z0700", " Z07:00", " Z0700"} {
			if t, err := time.Parse(layout+offset, text); err == nil {
				return millis(t), nil
			}
		}
	}
	return 0, ErrNoTime
}

// inZone returns when a zone's clocks show what clock does in UTC. They must do so exactly once.
func inZone(clock time.Time, zone *time.Location) (events.Time, error) {
	shown := clock.Format(time.DateTime)
	t := time.Date(clock.Year(), clock.Month(), clock.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), zone)
	shows := func(shift time.Duration) bool { return t.Add(shift).Format(time.DateTime) == shown }
	if !shows(0) || shows(time.Hour) || shows(-time.Hour) {
		return 0, fmt.Errorf("the clocks change around %s; give the time with its zone, as in %s", shown, t.Format(time.RFC3339))
	}
	return millis(t), nil
}

func millis(t time.Time) events.Time { return events.Time(t.UnixMilli()) }
