package events

import (
	"reflect"
	"strconv"
	"strings"
	"time"
)

// Codes of an [ErrorReply] to a query about another moment.
const (
	CodeNotKept Code = "not_kept" // the moment is before the earliest that is kept, which the message names
	CodeFuture  Code = "future"   // the moment has not come yet
)

// When is the type of a query's At: an input's sequence number, or a time in RFC 3339. It names the moment
// just after that input, or just after the last input at or before that time. An empty When is the present.
//
// Times are those of the log's clock, which never goes back. See [ClockShifted].
type When string

// AfterInput names the moment just after the input with a sequence.
func AfterInput(seq uint64) When { return When(strconv.FormatUint(seq, 10)) }

// AtTime names the moment just after the last input at or before a time.
func AtTime(t Time) When { return When(time.UnixMilli(int64(t)).UTC().Format(time.RFC3339Nano)) }

// Seq returns the sequence number in w, or false if w is not one.
func (w When) Seq() (uint64, bool) {
	seq, err := strconv.ParseUint(strings.TrimSpace(string(w)), 10, 64)
	return seq, err == nil
}

// Time returns the time in w, or false if w is not one.
func (w When) Time() (Time, bool) {
	// RFC 3339 allows lower case, and a space for the T. Any other space was a + before URL decoding.
	text := strings.ToUpper(strings.TrimSpace(string(w)))
	if !strings.Contains(text, "T") {
		text = strings.Replace(text, " ", "T", 1)
	}
	t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1))
	return Time(t.UnixMilli()), err == nil
}

// Check returns an [*Error] if w is not valid.
func (w When) Check() error { return w.check().orNil() }

func (w When) check() *Error {
	_, isSeq := w.Seq()
	if _, isTime := w.Time(); w == "" || isSeq || isTime {
		return nil
	}
	return invalidf("expected an input's sequence, or a time with its zone such as 2026-01-31T23:00:00Z, got %s", quote(string(w)))
}

func (w *When) bind(v value) *Error {
	if v.kind != numberValue && v.kind != stringValue {
		return v.expected("an input's sequence, or a time")
	}
	*w = When(v.text)
	return nil
}

// whenField is the field that every query has, of type [When].
const whenField = "At"

// WhenOf returns a query's At.
func WhenOf(q Query) When {
	return reflect.ValueOf(q).Elem().FieldByName(whenField).Interface().(When)
}

// WithWhen returns a copy of a query with another At.
func WithWhen(q Query, w When) Query {
	changed := reflect.New(reflect.TypeOf(q).Elem())
	changed.Elem().Set(reflect.ValueOf(q).Elem())
	changed.Elem().FieldByName(whenField).SetString(string(w))
	return changed.Interface().(Query)
}
