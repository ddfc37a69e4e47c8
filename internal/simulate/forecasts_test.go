package simulate

import "testing"

func TestForecastsAreComparedWithRealStarts(t *testing.T) {
	// The second job starts as expected. It ends 900 s early, and so the third starts early too.
	jobs := onFourProcessors(t, swfJob{1, 0, 4, 100, 100}, swfJob{1, 0, 4, 100, 1000}, swfJob{1, 0, 4, 100, 100})
	want(t, "every job", play(t, jobs, Options{ForecastEvery: 1}).Forecasts, &ForecastFigures{
		Asked: 2, Compared: 2, MedianWait: 100, P90Error: 900, WithinMinute: 0.5, WithinTenth: 0.5, WithinFactorTwo: 0.5,
	})
	want(t, "every other job", play(t, jobs, Options{ForecastEvery: 2}).Forecasts.Asked, 1)
	// With estimates hidden, the first job is guessed to take 60 s, and the second a day.
	want(t, "with no estimates", play(t, jobs, Options{ForecastEvery: 1, NoEstimates: true}).Forecasts.P90Error, 60+86_400-200)
	want(t, "the same trace again", play(t, jobs, Options{ForecastEvery: 1}).Forecasts.P90Error, 900)
}

func TestLostWorkIsCounted(t *testing.T) {
	// The first job runs for 100 s, and then for 30 s until preemption acts and 15 s of grace.
	jobs := onFourProcessors(t, swfJob{1, 0, 4, 1000, 1000}, swfJob{2, 100, 2, 10, 10})
	r := under(t, jobs, `{"preemption": {"enabled": true, "after": 30, "grace": 15}, `+teams+`}`)
	want(t, "lost work", r.LostWork, map[string]LostWork{"cpu": {4 * 145, 4.0 * 145 / (4*145 + 4*1000 + 2*10)}})
}
