package cli

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate"
	"github.com/allot/allot/internal/simulate/trace"
	"github.com/allot/allot/internal/text"
)

// simulationReport compares the results of configs: overall, by queue, and by number of GPUs asked for.
func simulationReport(results []*simulate.Result, t *trace.Trace) string {
	c := comparison{}
	seen := events.Resources{}
	for _, r := range results {
		c.overruns, c.neverStarted = c.overruns || r.Overruns > 0, c.neverStarted || r.NeverStarted > 0
		for name := range r.Allocated {
			seen[name] = 0
		}
	}
	c.resources = text.ResourceNames(seen)
	rows := [][]string{c.header("CONFIG")}
	for _, r := range results {
		rows = append(rows, c.row(&r.Figures, r.Config))
	}
	var notes text.Page
	if t.Opening != nil || t.Period != (trace.Period{}) {
		notes.Linef("simulated from %s%s to %s", results[0].From.Text(), text.Pick(t.Opening != nil, ", with the real state then,", ""), results[0].End.Text())
	}
	notes.Linef("slowdown is the mean bounded slowdown; resources are utilisation / peak, of the whole cluster")
	for _, r := range results {
		if r.Dropped > 0 {
			notes.Linef("%s dropped %s", r.Config, dropSummary(r.DroppedByReason))
		}
		if r.FirstRejection != "" {
			notes.Linef("  the first to be rejected was %s", r.FirstRejection)
		}
		if r.NeverStarted > 0 {
			notes.Linef("%s never started %s; such a job waits until it times out or is cancelled, or else until the end", r.Config, text.Count(r.NeverStarted, "job"))
		}
		if r.StillWaiting > 0 {
			notes.Linef("%s started %s that still waited at the end, in part or to run again", r.Config, text.Count(r.StillWaiting, "job"))
		}
		if len(r.LostWork) > 0 {
			notes.Linef("%s lost to preemption %s", r.Config, lostSummary(r.LostWork, c.resources))
		}
	}
	return text.Table(rows) + c.byQueue(results) + c.byGPUs(results) + realTable(results) + requestTable(results) + forecastTable(results) + "\n" + notes.String()
}

// dropSummary writes "9 jobs: no run time (8), no processors (1)".
func dropSummary(drops trace.Drops) string {
	reasons := slices.SortedFunc(maps.Keys(drops), func(a, b trace.Reason) int {
		return cmp.Or(cmp.Compare(drops[b], drops[a]), cmp.Compare(a, b))
	})
	return text.Count(drops.Total(), "job") + ": " + strings.Join(text.Mapped(reasons, func(reason trace.Reason) string {
		return fmt.Sprintf("%s (%s)", reason, text.Number(drops[reason]))
	}), ", ")
}

// lostSummary writes "1,200 cpu-seconds (0.52% of all)". Bytes are given in GiB.
func lostSummary(lost map[string]simulate.LostWork, resources []string) string {
	var parts []string
	for _, name := range resources {
		work, some := lost[name]
		if !some {
			continue
		}
		amount, unit := work.ResourceSeconds, name+"-seconds"
		if events.CountsBytes(name) {
			amount, unit = amount/float64(events.GiB), "GiB-seconds of "+name
		}
		parts = append(parts, fmt.Sprintf("%s %s (%.2f%% of all)", text.Number(int(math.Round(amount))), unit, 100*work.Fraction))
	}
	return strings.Join(parts, ", ")
}

func forecastTable(results []*simulate.Result) string {
	if results[0].Forecasts == nil {
		return ""
	}
	rows := [][]string{{"CONFIG", "FORECASTS", "COMPARED", "MEDIAN WAIT", "MEDIAN ERROR", "P90 ERROR", "WITHIN 1M", "WITHIN 10%", "WITHIN 2X", "LATE"}}
	for _, r := range results {
		f := r.Forecasts
		times := text.Mapped([]float64{f.MedianWait, f.MedianError, f.P90Error}, func(seconds float64) string {
			return text.Pick(f.Compared == 0, "-", wholeSeconds(seconds))
		})
		shares := text.Mapped([]float64{f.WithinMinute, f.WithinTenth, f.WithinFactorTwo, f.Late}, func(share float64) string {
			return text.Pick(f.Compared == 0, "-", fmt.Sprintf("%.1f%%", 100*share))
		})
		rows = append(rows, slices.Concat([]string{r.Config, text.Number(f.Asked), text.Number(f.Compared)}, times, shares))
	}
	return "\n" + text.Table(rows)
}

func wholeSeconds(seconds float64) string { return text.Number(int(math.Round(seconds))) + "s" }

// comparison holds the choice of columns that all the tables share.
type comparison struct {
	resources              []string
	overruns, neverStarted bool
}

func (c comparison) header(labels ...string) []string {
	labels = append(labels, "JOBS", "DROPPED")
	if c.neverStarted {
		labels = append(labels, "NEVER STARTED")
	}
	labels = append(labels, "MEAN WAIT", "MAX WAIT", "SLOWDOWN", "PREEMPTED")
	if c.overruns {
		labels = append(labels, "OVERRAN")
	}
	return append(labels, text.Mapped(c.resources, strings.ToUpper)...)
}

func (c comparison) row(f *simulate.Figures, labels ...string) []string {
	labels = append(labels, text.Number(f.Jobs), text.Number(f.Dropped))
	if c.neverStarted {
		labels = append(labels, text.Number(f.NeverStarted))
	}
	waits := []string{wholeSeconds(f.MeanWait), wholeSeconds(f.MaxWait), fmt.Sprintf("%.2f", f.MeanBoundedSlowdown)}
	if f.Jobs+f.NeverStarted == 0 {
		waits = []string{"-", "-", "-"}
	}
	labels = append(append(labels, waits...), text.Number(f.Preemptions))
	if c.overruns {
		labels = append(labels, text.Number(f.Overruns))
	}
	return append(labels, text.Mapped(c.resources, func(name string) string {
		return fmt.Sprintf("%.1f%% / %.1f%%", 100*f.Utilisation[name], 100*f.Allocated[name])
	})...)
}

// byQueue is empty if it would only repeat the totals.
func (c comparison) byQueue(results []*simulate.Result) string {
	groups := map[string][][]string{}
	for _, r := range results {
		for _, q := range r.Queues {
			groups[q.Queue] = append(groups[q.Queue], c.row(&q.Figures, q.Queue, r.Config))
		}
	}
	return breakdown(c.header("QUEUE", "CONFIG"), groups)
}

func (c comparison) byGPUs(results []*simulate.Result) string {
	groups := map[simulate.GPUAsk][][]string{}
	for _, r := range results {
		for _, g := range r.ByGPUs {
			label := text.Pick(g.GPUs == simulate.PartOfOne, "part of 1", text.Number(int(g.GPUs)))
			groups[g.GPUs] = append(groups[g.GPUs], c.row(&g.Figures, label, r.Config))
		}
	}
	return breakdown(c.header("GPUS ASKED", "CONFIG"), groups)
}

func breakdown[K cmp.Ordered](header []string, groups map[K][][]string) string {
	if len(groups) < 2 {
		return ""
	}
	rows := [][]string{header}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		rows = append(rows, groups[key]...)
	}
	return "\n" + text.Table(rows)
}
