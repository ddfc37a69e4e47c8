package simulate

import (
	"slices"

	"github.com/allot/allot/events"
)

// ForecastFigures say how far the starts that were expected at submission were from the real ones. Times are in seconds.
type ForecastFigures struct {
	// Asked counts the jobs that waited and were sampled. Compared counts those of them that had an expected start, and started.
	Asked    int `json:"asked"`
	Compared int `json:"compared"`
	// MedianWait is the real wait of the compared jobs, to set the errors against.
	MedianWait  float64 `json:"median_wait"`
	MedianError float64 `json:"median_error"`
	P90Error    float64 `json:"p90_error"`
	// These are fractions of the compared jobs. Each of the first three includes the one before.
	WithinMinute    float64 `json:"within_minute"`
	WithinTenth     float64 `json:"within_tenth"`
	WithinFactorTwo float64 `json:"within_factor_two"`
	// Late is the fraction that started over a minute after they were expected to.
	Late float64 `json:"late"`
}

const minute = events.Time(60_000)

// forecasts compares expected waits with real ones.
type forecasts struct {
	waited, asked int
	compared      []comparedWait
}

type comparedWait struct{ expected, real events.Time }

// forecast notes the expected start of a job that has just been submitted, if it waits and is in the sample.
func (s *simulation) forecast(j *job) {
	if s.ForecastEvery == 0 || j.Course.Started || j.Course.Blocked {
		return
	}
	s.forecasts.waited++
	if (s.forecasts.waited-1)%s.ForecastEvery == 0 {
		s.forecasts.asked++
		j.expectedStart, _ = s.cluster.Clone().Future().StartOf(j.id, func() bool { return false })
	}
}

// started takes each start of a job's allocations, and compares the first.
func (f *forecasts) started(j *job, now events.Time) {
	if j.expectedStart != 0 {
		f.compared = append(f.compared, comparedWait{j.expectedStart - j.Course.Arrived, now - j.Course.Arrived})
		j.expectedStart = 0
	}
}

func (f *forecasts) figures() *ForecastFigures {
	var waits, errors []events.Time
	var withinMinute, withinTenth, withinFactorTwo, late float64
	for _, w := range f.compared {
		off := max(w.expected-w.real, w.real-w.expected)
		waits, errors = append(waits, w.real), append(errors, off)
		withinMinute += oneIf(off <= minute)
		withinTenth += oneIf(off <= max(minute, w.real/10))
		withinFactorTwo += oneIf(off <= max(minute, min(w.real, w.expected)))
		late += oneIf(w.real > w.expected+minute)
	}
	all := float64(len(f.compared))
	return &ForecastFigures{
		Asked: f.asked, Compared: len(f.compared),
		MedianWait: percentile(waits, 50), MedianError: percentile(errors, 50), P90Error: percentile(errors, 90),
		WithinMinute: ratio(withinMinute, all), WithinTenth: ratio(withinTenth, all), WithinFactorTwo: ratio(withinFactorTwo, all),
		Late: ratio(late, all),
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// percentile sorts the times, and returns the one of the nearest rank, in seconds.
func percentile(times []events.Time, percent int) float64 {
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return seconds(times[(len(times)*percent+99)/100-1])
}
