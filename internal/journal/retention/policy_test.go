package retention

import (
	"strings"
	"testing"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
)

const day = events.Duration(24 * time.Hour)

func TestBoundsAreReadAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]Policy{
		"30d": {Age: 30 * day}, "720h": {Age: 30 * day}, "30D": {Age: 30 * day}, "1d12h": {Age: day + day/2}, "90m": {Age: day / 16},
		"50GiB": {Bytes: 50 << 30}, "50gi": {Bytes: 50 << 30}, "50 GB": {Bytes: 50e9}, "50G": {Bytes: 50e9}, "1.5TiB": {Bytes: 3 << 39},
		"30d,50GiB": {30 * day, 50 << 30}, "50GiB, 30d": {30 * day, 50 << 30},
	} {
		var got, again Policy
		if err := got.Set(text); err != nil || got != want {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
		if err := again.Set(got.String()); err != nil || again.Age != want.Age {
			t.Errorf("%q is shown as %q: %v", text, got.String(), err)
		}
	}
	for text, cause := range map[string]string{
		"": "no clear unit", "30": "no clear unit", "6M": "no clear unit", "30d,": "no clear unit", "1,5GB": "no clear unit",
		"0s": "no age", "-1h": "no age", "6mo": "no age", "0GiB": "no size", "-5GB": "no size", "1d,2d": "just one",
	} {
		if err := new(Policy).Set(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", text, err, cause)
		}
	}
}

func TestOnlyWhatIsPastABoundIsTrimmed(t *testing.T) {
	const now = events.Time(1e12)
	logs := func(inputs, decisions, checkpoints uint64, oldestSpanEnded events.Duration) inventory {
		s := inventory{checkpointBytes: checkpoints, candidates: []journal.SharedCheckpoint{{Time: now.Add(-oldestSpanEnded)}}}
		s.Inputs.Bytes, s.Decisions.Bytes, s.Inputs.Now = inputs, decisions, now
		return s
	}
	full := logs(10, 10, 10, day)
	full.Inputs.Full = true
	shifted := func(oldestSpanEnded events.Duration) inventory {
		s := logs(1, 1, 1, oldestSpanEnded)
		s.clockAhead = events.Time(0).Add(365 * day)
		return s
	}
	for name, c := range map[string]struct {
		policy Policy
		logs   inventory
		want   bool
	}{
		"no bounds":                      {Policy{}, logs(1e9, 1e9, 1e9, 900*day), false},
		"within both":                    {Policy{2 * day, 100}, logs(40, 40, 20, day), false},
		"too old":                        {Policy{2 * day, 100}, logs(1, 1, 1, 3*day), true},
		"too large with its checkpoints": {Policy{2 * day, 100}, logs(40, 40, 21, day), true},
		"checkpoints alone too large":    {Policy{Bytes: 100}, logs(10, 10, 500, day), false},
		"young, before the clock jumped": {Policy{Age: 2 * day}, shifted(day), false},
		"young, after it":                {Policy{Age: 2 * day}, shifted(-364 * day), false},
		"too old, after it":              {Policy{Age: 2 * day}, shifted(-362 * day), true},
		"full, with a size":              {Policy{Bytes: 100}, full, true},
		"full, with only an age":         {Policy{Age: 2 * day}, full, false},
	} {
		if got := c.policy.wantsTrim(c.logs); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
