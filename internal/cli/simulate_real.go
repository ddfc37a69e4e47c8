package cli

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot/allot/internal/simulate"
	"github.com/allot/allot/internal/text"
)

// realTable sets the real waits beside the simulated ones, in all and for each queue. It is empty if the trace has none.
func realTable(results []*simulate.Result) string {
	var all [][]string
	byQueue := map[string][][]string{}
	for _, r := range results {
		if r.Real != nil {
			all = append(all, realRow("all", r.Config, r.Real))
		}
		for _, q := range r.Queues {
			if q.Real != nil {
				byQueue[q.Queue] = append(byQueue[q.Queue], realRow(q.Queue, r.Config, q.Real))
			}
		}
	}
	if all == nil {
		return ""
	}
	if len(byQueue) > 1 {
		for _, queue := range slices.Sorted(maps.Keys(byQueue)) {
			all = append(all, byQueue[queue]...)
		}
	}
	header := []string{"QUEUE", "CONFIG", "COMPARED", "MEAN WAIT", "REAL MEAN WAIT", "MAX WAIT", "REAL MAX WAIT"}
	return "\n" + text.Table(slices.Insert(all, 0, header))
}

func realRow(queue, config string, w *simulate.RealWaits) []string {
	waits := text.Mapped([]float64{w.SimulatedMeanWait, w.MeanWait, w.SimulatedMaxWait, w.MaxWait}, wholeSeconds)
	return append([]string{queue, config, text.Number(w.Jobs)}, waits...)
}

// requestTable has the requests that were named, with the real columns that the trace can fill.
func requestTable(results []*simulate.Result) string {
	if len(results[0].Requests) == 0 {
		return ""
	}
	header, columns := []string{"REQUEST", "CONFIG", "WAIT", "OUTCOME", "REAL WAIT", "REAL OUTCOME"}, 4
	rows := [][]string{header}
	for i := range results[0].Requests {
		for _, r := range results {
			f, realWait := r.Requests[i], "-"
			if f.RealWait != nil {
				realWait, columns = wholeSeconds(*f.RealWait), max(columns, 5)
			}
			if f.RealOutcome != "" {
				columns = 6
			}
			rows = append(rows, []string{string(f.Request), r.Config, wholeSeconds(f.Wait), string(f.Outcome), realWait, cmp.Or(string(f.RealOutcome), "-")})
		}
	}
	for i := range rows {
		rows[i] = rows[i][:columns]
	}
	return "\n" + text.Table(rows)
}
