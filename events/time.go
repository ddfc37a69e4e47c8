package events

import (
	"cmp"
	"math/big"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

// Time is a point in time, in Unix milliseconds.
type Time int64

// Add returns the time that is d after t.
func (t Time) Add(d Duration) Time { return t + Time(time.Duration(d).Milliseconds()) }

// Text writes the time in RFC 3339, in UTC.
func (t Time) Text() string { return time.UnixMilli(int64(t)).UTC().Format(time.RFC3339Nano) }

// bind also accepts RFC 3339.
func (t *Time) bind(_ binder, v value) *Error {
	if v.kind == numberValue {
		return bindInteger(v, reflect.ValueOf(t).Elem())
	}
	at, err := time.Parse(time.RFC3339, v.text)
	if err != nil {
		return v.expected(`Unix milliseconds, or a time such as "2026-03-01T00:00:00Z"`)
	}
	*t = Time(at.UnixMilli())
	return nil
}

// lastTime is the end of the year 9999, past which RFC 3339 cannot go.
const lastTime Time = 253_402_300_799_999

func (t Time) check() *Error {
	if t < 0 || t > lastTime {
		return invalidf("%d is not a time from 1970 to 9999, in Unix milliseconds", t)
	}
	return nil
}

// Duration is a span of whole milliseconds. An input gives it as a string such
// as "90s", "1w2d" or "01:30:00", or as a number of seconds; a decision, as a string.
type Duration time.Duration

const (
	day         = 24 * time.Hour
	maxDuration = 36500 * day
)

var (
	leadingDays = regexp.MustCompile(`^(?:(\d{1,5})w)?(?:(\d{1,5})d)?(.*)$`)
	// clockDuration is Slurm's HOURS:MINUTES:SECONDS, and daysDuration its DAYS-HOURS[:MINUTES[:SECONDS]].
	clockDuration = regexp.MustCompile(`^()(\d+):(\d\d?):(\d\d?)$`)
	daysDuration  = regexp.MustCompile(`^(\d+)-(\d\d?)(?::(\d\d?)(?::(\d\d?))?)?$`)
	twoPartClock  = regexp.MustCompile(`^(\d{1,9}):(\d\d?)$`)
)

// ParseDuration reads a duration as an input may give it, and rounds it up to a millisecond.
func ParseDuration(text string) (Duration, error) {
	d, err := parseDuration(text)
	return d, err.orNil()
}

func parseDuration(text string) (Duration, *Error) {
	tooLong := func() *Error { return failf(CodeTooLarge, "%s is longer than the limit of 100 years", quote(text)) }
	if seconds, suffix, err := splitDecimal(text); err == nil && suffix == "" {
		if seconds.Cmp(big.NewRat(int64(maxDuration/time.Second), 1)) > 0 {
			return 0, tooLong()
		}
		millis := seconds.Mul(seconds, big.NewRat(1000, 1))
		removeNoise(millis, float32Noise)
		return Duration(ceiling(millis)) * Duration(time.Millisecond), nil
	}
	if parts := twoPartClock.FindStringSubmatch(text); parts != nil {
		return 0, invalidf("%s could be hours or minutes; write %[2]sh%[3]sm or %[2]sm%[3]ss", quote(text), parts[1], parts[2])
	}
	days, rest := cutDays(withUnits(text))
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 {
		return 0, invalidf(`expected a duration such as "90s", "5m" or "2h", got %s`, quote(text))
	}
	if days > int(maxDuration/day) || d > maxDuration-time.Duration(days)*day {
		return 0, tooLong()
	}
	return Duration((d + time.Duration(days)*day + time.Millisecond - 1).Truncate(time.Millisecond)), nil
}

// withUnits writes one of Slurm's forms with units, and any other without its spaces.
func withUnits(text string) string {
	for _, form := range []*regexp.Regexp{clockDuration, daysDuration} {
		if parts := form.FindStringSubmatch(text); parts != nil {
			return cmp.Or(parts[1], "0") + "d" + parts[2] + "h" + cmp.Or(parts[3], "0") + "m" + cmp.Or(parts[4], "0") + "s"
		}
	}
	return strings.ReplaceAll(text, " ", "")
}

// cutDays takes off the weeks and days, which [time.ParseDuration] does not know.
func cutDays(text string) (days int, rest string) {
	match := leadingDays.FindStringSubmatch(text)
	if match == nil || match[3] == text {
		return 0, text
	}
	weeks, _ := strconv.Atoi(match[1]) // a part that is left out is 0
	days, _ = strconv.Atoi(match[2])
	return 7*weeks + days, "0s" + match[3]
}

// String formats the duration as time.Duration does, but without trailing zero units: "1h", not "1h0m0s".
func (d Duration) String() string {
	text := time.Duration(d).String()
	for _, unit := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(text, unit) {
			text = text[:len(text)-2]
		}
	}
	return text
}

// MarshalJSON implements json.Marshaler.
func (d Duration) MarshalJSON() ([]byte, error) { return []byte(`"` + d.String() + `"`), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (d *Duration) UnmarshalJSON(data []byte) error { return bindJSON(data, d) }

// EncodeMsgpack implements msgpack.CustomEncoder.
func (d Duration) EncodeMsgpack(enc *msgpack.Encoder) error { return enc.EncodeString(d.String()) }

// DecodeMsgpack implements msgpack.CustomDecoder.
func (d *Duration) DecodeMsgpack(dec *msgpack.Decoder) error { return bindMsgpack(dec, d) }

func (d *Duration) bind(_ binder, v value) (err *Error) {
	if v.kind != numberValue && v.kind != stringValue {
		return v.expected(`a duration such as "90s"`)
	}
	*d, err = parseDuration(v.text)
	return err
}
