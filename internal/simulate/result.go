package simulate

import (
	"maps"
	"slices"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
)

// Result is how a trace fared under one config.
type Result struct {
	Config string `json:"config"`
	// Figures.Dropped includes the rows that were dropped when the trace was read.
	Figures
	DroppedByReason trace.Drops `json:"dropped_by_reason"`
	FirstRejection  string      `json:"first_rejection,omitempty"`
	// Duration is the seconds from the first request, or the period's start, to the last change.
	Duration float64 `json:"duration"`
	// From is when that began. End is when the waits that had not ended stop counting.
	From   events.Time    `json:"from"`
	End    events.Time    `json:"end"`
	Queues []QueueFigures `json:"queues"`
	// ByGPUs is empty if nothing asks for a GPU.
	ByGPUs []GPUFigures `json:"by_gpus,omitempty"`
	// Requests has those that were named.
	Requests []RequestFigures `json:"requests,omitempty"`
	// Forecasts is set if the run took any.
	Forecasts *ForecastFigures `json:"forecasts,omitempty"`
	Timeline  []Sample         `json:"-"`
}

// Figures are the statistics of a set of jobs. Times are in seconds.
type Figures struct {
	// Jobs counts those that started, and Dropped the rest.
	Jobs                int     `json:"jobs"`
	Dropped             int     `json:"dropped"`
	MeanWait            float64 `json:"mean_wait"`
	MaxWait             float64 `json:"max_wait"`
	MeanBoundedSlowdown float64 `json:"mean_bounded_slowdown"`
	// NeverStarted counts the dropped jobs that are in the waits and the slowdown. StillWaiting counts the started jobs of which a part waits at the end.
	NeverStarted int `json:"never_started"`
	StillWaiting int `json:"still_waiting"`
	// Real is set if the trace says how long any of the jobs really waited.
	Real *RealWaits `json:"real,omitempty"`
	// Preemptions counts the allocations stopped for others or by a drain, and Overruns those stopped at max_run.
	Preemptions int `json:"preemptions"`
	Overruns    int `json:"overruns"`
	// LostWork is what preempted allocations had used of each resource. It is nil if there were none.
	LostWork map[string]LostWork `json:"lost_work,omitempty"`
	// Utilisation is the mean fraction of each of the cluster's resources that the jobs used. Allocated is the peak fraction.
	Utilisation map[string]float64 `json:"utilisation"`
	Allocated   map[string]float64 `json:"allocated"`
}

// RealWaits sets the real waits of some jobs beside their simulated ones.
type RealWaits struct {
	Jobs              int     `json:"jobs"`
	MeanWait          float64 `json:"mean_wait"`
	MaxWait           float64 `json:"max_wait"`
	SimulatedMeanWait float64 `json:"simulated_mean_wait"`
	SimulatedMaxWait  float64 `json:"simulated_max_wait"`
}

// LostWork is an amount of one resource, in its own unit, times seconds. Fraction is its part of all that the jobs used.
type LostWork struct {
	ResourceSeconds float64 `json:"resource_seconds"`
	Fraction        float64 `json:"fraction"`
}

// QueueFigures are the figures of one leaf's jobs.
type QueueFigures struct {
	Queue string `json:"queue"`
	Figures
}

// GPUFigures are the figures of the jobs that ask for the same number of GPUs.
type GPUFigures struct {
	GPUs GPUAsk `json:"gpus"`
	Figures
}

// GPUAsk is a number of whole devices, or [PartOfOne].
type GPUAsk float64

// PartOfOne stands for every ask of less than a device.
const PartOfOne GPUAsk = 0.5

func gpuAskOf(ask events.Resources) GPUAsk {
	if ask[events.GPU]%events.Unit != 0 {
		return PartOfOne
	}
	return GPUAsk(ask[events.GPU] / events.Unit)
}

// Sample holds the means over one interval of a run.
type Sample struct {
	// Until is the end of the interval, in seconds from the first request.
	Until float64
	// Use is the fraction of each resource that was allocated.
	Use map[string]float64
	// Backlog is the number of jobs that waited.
	Backlog float64
}

func seconds(millis events.Time) float64 { return float64(millis) / 1000 }

// ratio is 0 where there is nothing to divide by.
func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

func (c *comparison) result(run *Run) *Result {
	fates := c.judge(run)
	for _, j := range run.jobs {
		if !j.Course.Started {
			run.meter.dropped[neverStarted]++
		}
	}
	r := run.meter.result(run.Name, run.trace.Dropped)
	r.End, r.Requests = c.end, c.requestFigures(run, fates)
	if run.ForecastEvery > 0 {
		r.Forecasts = run.forecasts.figures()
	}
	return r
}

func (m *meter) result(name string, unread trace.Drops) *Result {
	first, last := m.read(m.now), m.read(m.now)
	if len(m.readings.all) > 0 {
		first = m.readings.all[0]
	}
	figures := func(t *tally) Figures { return m.figures(t, &first, &last) }
	r := &Result{
		Config: name, Figures: figures(m.whole), DroppedByReason: m.dropped, FirstRejection: m.firstRejection,
		Duration: seconds(last.at - first.at), From: first.at, Queues: []QueueFigures{}, Timeline: timeline(append(m.readings.all, last)),
	}
	maps.Copy(r.DroppedByReason, unread)
	r.Dropped += unread.Total()
	for _, queue := range slices.Sorted(maps.Keys(m.byQueue)) {
		r.Queues = append(r.Queues, QueueFigures{queue, figures(m.byQueue[queue])})
	}
	if asks := slices.Sorted(maps.Keys(m.byGPUs)); len(asks) > 0 && slices.Max(asks) > 0 {
		for _, ask := range asks {
			r.ByGPUs = append(r.ByGPUs, GPUFigures{ask, figures(m.byGPUs[ask])})
		}
	}
	return r
}

func (m *meter) figures(t *tally, first, last *reading) Figures {
	f := Figures{
		Jobs: t.jobs, Dropped: t.dropped, Preemptions: t.preemptions, Overruns: t.overruns,
		MeanWait: t.waits.mean(), MaxWait: seconds(t.waits.longest), MeanBoundedSlowdown: ratio(t.slowdowns/1e6, float64(t.waits.count)),
		NeverStarted: t.waits.count - t.jobs, StillWaiting: t.stillWaiting, Utilisation: map[string]float64{}, Allocated: map[string]float64{},
	}
	if t.real.count > 0 {
		f.Real = &RealWaits{t.real.count, t.real.mean(), seconds(t.real.longest), t.simulated.mean(), seconds(t.simulated.longest)}
	}
	for name, capacity := range m.capacity {
		f.Utilisation[name], f.Allocated[name] = 0, 0
		if t.used[name] != nil {
			f.Utilisation[name] = ratio(t.used[name].areaAt(last.at), last.capacity[name]-first.capacity[name])
			f.Allocated[name] = ratio(float64(t.used[name].peak), float64(capacity.peak))
		}
	}
	if len(t.lost) > 0 {
		f.LostWork = map[string]LostWork{}
	}
	for name, lost := range t.lost {
		unit := events.Quantity(1).Number(name).Float64()
		f.LostWork[name] = LostWork{lost * unit / 1000, ratio(lost, t.used[name].areaAt(last.at))}
	}
	return f
}

func timeline(readings []reading) (samples []Sample) {
	for i := 1; i < len(readings); i++ {
		from, to := &readings[i-1], &readings[i]
		if to.at == from.at {
			continue
		}
		sample := Sample{
			Until: seconds(to.at - readings[0].at), Use: map[string]float64{},
			Backlog: (to.waiting - from.waiting) / float64(to.at-from.at),
		}
		for name, capacity := range to.capacity {
			sample.Use[name] = ratio(to.used[name]-from.used[name], capacity-from.capacity[name])
		}
		samples = append(samples, sample)
	}
	return samples
}
