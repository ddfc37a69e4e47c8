package timetext

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestDurationsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0s", "90m": "1h30m", " 2H ": "2h", "1d12h": "36h", "2 hours 5 mins": "2h5m", "1.5hr": "1h30m", "500ms": "500ms",
		"02:00:00": "2h", "48:00:30": "48h0m30s", "1-12": "36h", "1-00:30": "24h30m", "2-00:00:00": "48h", "1w": "168h", "2 Weeks 1 day": "360h",
	} {
		if got, err := ParseDurationWithUnit(text); err != nil || got.String() != want {
			t.Errorf("%q: got %v (%v), want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "60", "0.5", "1e3", "30:00", "-1h", "2 months", "1M", "1d1w", "1:2:3:4"} {
		if got, err := ParseDurationWithUnit(text); err == nil {
			t.Errorf("%q: got %v, want an error", text, got)
		}
	}
	if _, err := ParseDuration("yesterday"); err == nil || !strings.Contains(err.Error(), `"yesterday"`) {
		t.Errorf("the error should quote the word as it was typed: %v", err)
	}
}

func TestFutureTimesAsPeopleTypeThem(t *testing.T) {
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2026, 3, 28, 12, 0, 0, 0, zone) // the clocks go forward that night
	for text, want := range map[string]string{
		"now": "03-28 11:00", "+2h": "03-28 13:00", "2h": "03-28 13:00", "Now + 2 Hours": "03-28 13:00", "in 90min": "03-28 12:30",
		"+02:00:00": "03-28 13:00", "-2h": "03-28 09:00", "+1-0": "03-29 11:00",
		"18:00": "03-28 17:00", "9:30": "03-29 07:30", "today 9:30": "03-28 08:30", "tomorrow": "03-28 23:00", "Tomorrow 18:00:00": "03-29 16:00",
		"2026-04-01": "03-31 22:00", "2026-04-01 09:00": "04-01 07:00", "2026-04-01t09:00:00": "04-01 07:00",
		"2026-04-01T09:00Z": "04-01 09:00", "2026-04-01T09:00:00-01:00": "04-01 10:00", "1775034000000": "04-01 09:00",
	} {
		at, err := (Reader{Now: now, After: now}).Read(text)
		if got := time.UnixMilli(int64(at)).UTC().Format("2006-01-02 15:04"); err != nil || got != "2026-"+want {
			t.Errorf("%q: got %s (%v), want %s UTC", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"": "such as", "soon": "such as", "3-15": "such as", "03/04/2026": "such as", "2026-02-30": "such as", "25:00": "time of day",
		"60": "bare number", "1775034000": "bare number", "now+60": "give a unit", "+2:30": "hours or minutes",
		"2:30": "clocks change", "2026-10-25 02:30": "clocks change",
	} {
		if _, err := (Reader{Now: now, After: now}).Read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestPastTimesAsPeopleTypeThem(t *testing.T) {
	reader := Reader{Now: time.Date(2026, 3, 28, 12, 0, 0, 0, time.FixedZone("CET", 3600))}
	for text, want := range map[string]string{
		"-5m": "03-28 10:55", "now - 1w": "03-21 11:00", "2 hours ago": "03-28 09:00", "1d": "03-27 11:00", "-01:30:00": "03-28 09:30", "-2-00:00:00": "03-26 11:00",
		"9:30": "03-28 08:30", "18:00": "03-27 17:00", "today": "03-27 23:00", "Yesterday 09:00": "03-27 08:00",
		"2026-03-01": "02-28 23:00", "2026-03-01 09:00:00": "03-01 08:00", "2026-03-01 09:00:00 UTC": "03-01 09:00", "2026-03-01 09:00:00 -0100": "03-01 10:00",
		"2026-03-01T09:00:00Z": "03-01 09:00", "1772355600000": "03-01 09:00", "2026-03-01 09:00:00 CET": "03-01 08:00",
	} {
		at, err := reader.Read(text)
		if got := time.UnixMilli(int64(at)).UTC().Format("2006-01-02 15:04"); err != nil || got != "2026-"+want {
			t.Errorf("%q: got %s (%v), want %s UTC", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"1798562620": "write 1798562620000 or 2026-12-29T16:43:40Z", "20261229": "write 2026-12-29", "2026": "bare number", "1798562620000000": "too large",
		"202612291200": "write 2026-12-29T12:00", "20261229120000": "write 2026-12-29T12:00:00", "2026-03-01 09:00:00 JST": "such as",
		"2026-03": "such as -5m", "-5": "give a unit", "-1M": "minutes or months", "1798562620.5": "such as",
	} {
		if _, err := reader.Read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
