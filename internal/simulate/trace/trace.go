// Package trace reads recorded workloads as the inputs that Allot takes. It
// knows plain tables of jobs and nodes, the output of Slurm's sacct and sinfo,
// the Standard Workload Format, the node and pod lists of Alibaba's 2023 GPU
// cluster trace, and Allot's own log files.
package trace

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

// Format is a kind of trace.
type Format int

// The formats.
const (
	SWF Format = iota + 1
	PodList
	LogFile
	JobTable
	Sacct
)

// HasNodes reports whether a trace of this format describes its own nodes.
func (f Format) HasNodes() bool { return f == SWF || f == LogFile }

// Trace is a workload. Entries may share parts of their bodies, which must not be changed.
type Trace struct {
	Format  Format
	Entries []Entry
	// End is when the recording stops, if that is known to be after the last entry.
	End     events.Time
	Dropped Drops
	Notes   Notes
	Period  Period
	// Opening is set for a log that is not simulated from its first input. Entries then has only what comes after it.
	Opening *Opening
	// OlderRules is true for a log of which an earlier release decided some of the entries.
	OlderRules bool
	// Unfit is set if no job of a table fits any of the nodes that were given with it, and says why.
	Unfit error

	// lacksEnds is true for a pod list that does not say when pods end.
	lacksEnds bool
}

// Entry is one valid input.
type Entry struct {
	At events.Time
	// Sender is empty for a request in a trace that has no users.
	Sender string
	Body   events.Body
	// Runs is nil unless the entry is a request, and the trace says how it runs.
	Runs *Runs
	// RealStart is when a request's job really started, if the trace says. It is on the same clock as At.
	RealStart *events.Time
	// Real is how a log's request really fared, by the end of the period.
	Real *Course
	// Seq is that of a log's input.
	Seq uint64
	// Lost goes with a tick, and has the nodes that are lost at it.
	Lost []string
}

// Reason is why a job was left out, in words.
type Reason string

// Drops counts the jobs that were left out.
type Drops map[Reason]int

// Total sums over all reasons.
func (d Drops) Total() (total int) {
	for _, count := range d {
		total += count
	}
	return total
}

// sortByTime keeps the order of the file among entries of the same time.
func (t *Trace) sortByTime() {
	slices.SortStableFunc(t.Entries, func(a, b Entry) int { return cmp.Compare(a.At, b.At) })
}

// check returns the error that a server would give on decoding the body, so that a bad row is reported with its line before anything is sent.
func check(body events.Body) error {
	m := events.Message{Subject: events.DefaultCluster.InputSubject(body.Kind(), "trace"), Data: events.Encode(body)}
	if err, bad := m.Decode().Body.(*events.Error); bad {
		return err
	}
	return nil
}
