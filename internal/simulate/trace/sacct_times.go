package trace

import (
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace/table"
)

// timedByCPUs reports whether only the cpu time tells how long jobs ran.
func (s *sacctReader) timedByCPUs() bool {
	return !s.file.Has(sacctElapsed...) && (!s.file.Has("Start") || !s.file.Has("End"))
}

func (s *sacctReader) readTimes(r *table.Row, job *sacctJob, submit events.Time) {
	start, end, state := slurmTime(r, "Start"), slurmTime(r, "End"), strings.ToUpper(r.Text("State"))
	job.limit = slurmDuration(r, s.file.First("TimelimitRaw", "Timelimit"), 60*second)
	switch {
	case s.timedByCPUs():
		job.cpuSeconds = slurmCPUSeconds(r, s.file.First(sacctCPUTime...))
	case s.file.Has(sacctElapsed...):
		job.run = slurmDuration(r, s.file.First(sacctElapsed...), second)
	case start > 0 && end > start:
		job.run = seconds(min(float64(end-start)/1000, maxSeconds))
	}
	job.unfinished = state == "RUNNING" || state == "SUSPENDED" || s.file.Has("End") && end == 0
	// Older versions give a job that was cancelled while it waited a Start, equal to its End.
	switch ran := job.run > 0 || job.cpuSeconds > 0; {
	case s.file.Has("Start") && start == 0, !ran && (state == "PENDING" || strings.HasPrefix(state, "CANCELLED")):
		job.fault = notStarted
	case !ran:
		job.fault = noRunTime
	}
	job.arrival = submit
	if eligible := slurmTime(r, "Eligible"); eligible > submit && (start == 0 || eligible <= start) {
		job.arrival, job.postponed = eligible, true
	}
	if start == 0 && job.fault == "" {
		start = s.startFromWait(r, job.arrival)
	}
	if start > 0 {
		job.start = max(start, job.arrival) // it seems earlier if the clocks went back in between
	}
}

// startFromWait returns 0 if the file does not give the wait.
func (s *sacctReader) startFromWait(r *table.Row, arrival events.Time) events.Time {
	if column := s.file.First(sacctWait...); !r.IsUnset(column) {
		return arrival.Add(slurmDuration(r, column, second))
	}
	if column, cpus := s.file.First(sacctCPUWait...), slurmNumber(r, "ReqCPUS", r.Text("ReqCPUS"), 1); !r.IsUnset(column) && cpus > 0 {
		return arrival.Add(seconds(min(float64(slurmCPUSeconds(r, column))/cpus, maxSeconds)))
	}
	return 0
}
