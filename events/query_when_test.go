package events

import (
	"strings"
	"testing"
)

func TestEveryQueryCanAskAboutAMoment(t *testing.T) {
	for name, build := range newQuery {
		q := build()
		if changed := WithWhen(q, "7"); WhenOf(changed) != "7" || WhenOf(q) != "" || changed.Name() != name {
			t.Errorf("%s: At is %q in the copy, and %q in the query", name, WhenOf(changed), WhenOf(q))
		}
	}
}

func TestAMomentIsReadAsPeopleWriteIt(t *testing.T) {
	const want Time = 1_700_000_000_000
	for _, when := range []When{AtTime(want), "2023-11-14t22:13:20z", " 2023-11-14 23:13:20+01:00", "2023-11-14T23:13:20 01:00", "2023-11-14T22:13:20.0009Z"} {
		if got, ok := when.Time(); !ok || got != want {
			t.Errorf("%q is %d", when, got)
		}
	}
	for _, body := range []string{`{"at": 12}`, `{"at": "12"}`} {
		if q, err := DecodeQuery(QueryConfig, []byte(body)); err != nil || WhenOf(q) != AfterInput(12) {
			t.Errorf("%s: got %v, %v", body, q, err)
		}
	}
	for _, at := range []string{`-1`, `1.5`, `true`, `"yesterday"`, `"2023-11-14T22:13:20"`, `"99999999999999999999"`} {
		if _, err := DecodeQuery(QueryConfig, []byte(`{"at": `+at+`}`)); err == nil || !strings.HasPrefix(err.Error(), "at: expected an input's sequence") {
			t.Errorf("%s: got %v", at, err)
		}
	}
}
