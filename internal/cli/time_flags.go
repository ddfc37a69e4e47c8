package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/timetext"
)

// pastFlag is a flag that names a time of a log. -5m counts from the wall clock, even for a log file.
type pastFlag struct {
	name, text string
	at         events.Time
	// unclear is the error for a small number, which is Unix milliseconds only in a log that counts its time from 0.
	unclear error
}

func (f *pastFlag) add(cmd *cobra.Command, name, usage string) {
	f.name = name
	cmd.Flags().Func(name, usage, f.set)
}

// notALength matches a value of --since that is a time, and no duration.
var notALength = regexp.MustCompile(`^ *([-a-zA-Z]|\d{4}-|\d{8,} *$)|ago *$`)

// addSince adds --since, which passes a duration to setLength, and otherwise sets the flag.
func (f *pastFlag) addSince(cmd *cobra.Command, usage string, setLength func(string) error) {
	cmd.Flags().Func("since", usage, func(text string) error {
		if !notALength.MatchString(text) {
			return setLength(text)
		}
		f.name = "since"
		return f.set(text)
	})
}

func (f *pastFlag) set(text string) (err error) {
	f.text, f.unclear = text, nil
	f.at, err = timetext.Reader{Now: time.Now()}.Read(text)
	if number, notNumber := strconv.ParseUint(strings.TrimSpace(text), 10, 63); notNumber == nil && number < timetext.LeastMillis {
		f.at, f.unclear = events.Time(number), err
		return nil
	}
	f.at = max(f.at, 0) // no log starts earlier
	return err
}

func (f *pastFlag) given() bool { return f.text != "" }

// time returns 0 if the flag was not given. logTime is any time of the log.
func (f *pastFlag) time(logTime events.Time) (events.Time, error) {
	if f.unclear != nil && f.at != 0 && logTime >= timetext.LeastMillis {
		return 0, usagef("--%s %s: %w", f.name, f.text, f.unclear)
	}
	return f.at, nil
}

// pastPeriod is the --from and --to of a view.
type pastPeriod struct{ from, to pastFlag }

// times returns 0 for a time that was not given.
func (p *pastPeriod) times(logTime events.Time) (from, to events.Time, err error) {
	if from, err = p.from.time(logTime); err != nil {
		return 0, 0, err
	}
	switch to, err = p.to.time(logTime); {
	case err != nil || !p.to.given():
	case to == 0:
		err = usagef("--to %s: no log starts before that", p.to.text)
	case to < from:
		err = usagef("the period ends before it starts: --from is %s, and --to is %s", from.Text(), to.Text())
	case to == from && wholeSecond.MatchString(p.to.text): // a moment, as for --at
		from, to = from+999, to+999
	}
	return from, to, err
}

// wholeSecond matches the form in which views print times.
var wholeSecond = regexp.MustCompile(`^(\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d( [A-Z]+)?$`)

// parseMoment reads an input's sequence or a time. A time as views print it stands for the end of that second, so that
// the moment includes the decision beside which it was printed.
func parseMoment(text string, now time.Time) (events.When, error) {
	text = strings.TrimSpace(text)
	if seq, isSeq := events.When(text).Seq(); isSeq && seq < timetext.LeastMillis {
		return events.AfterInput(seq), nil
	}
	at, err := timetext.Reader{Now: now}.Read(text)
	if err != nil {
		return "", fmt.Errorf("%w, or give an input's sequence", err)
	}
	if wholeSecond.MatchString(text) {
		at = max(at, min(at+999, events.Time(now.UnixMilli())))
	}
	return events.AtTime(at), nil
}

// futureFlag is a flag that names a time to come. It is read late, since "now" may be the end of a log file.
type futureFlag string

func (f *futureFlag) set(text string) error {
	*f = futureFlag(text)
	_, err := timetext.Reader{Now: time.Now(), After: time.Now()}.Read(text)
	return err
}

// time returns 0 if the flag was not given. A time of day is the first one after since.
func (f futureFlag) time(now, since events.Time) (events.Time, error) {
	if f == "" {
		return 0, nil
	}
	t, err := timetext.Reader{Now: time.UnixMilli(int64(now)), After: time.UnixMilli(int64(since))}.Read(string(f))
	if err != nil {
		return 0, usageError{err}
	}
	return max(t, 1), nil // in an input, 0 means no time
}

// positiveDuration returns the parser of a flag for which 0 would mean that it was not given.
func positiveDuration(d *events.Duration, parse func(string) (events.Duration, error)) func(string) error {
	return func(text string) (err error) {
		if *d, err = parse(text); err == nil && *d == 0 {
			return errors.New("it must be more than 0")
		}
		return err
	}
}
