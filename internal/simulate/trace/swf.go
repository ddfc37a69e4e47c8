package trace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace/table"
)

// The fields of a job that are used, counted from 0, and how many there are in all.
const (
	swfNumber        = 0
	swfSubmit        = 1
	swfWait          = 2
	swfRun           = 3
	swfAllocated     = 4
	swfRequested     = 7
	swfRequestedTime = 8
	swfStatus        = 10
	swfUser          = 11
	swfFields        = 18
)

// Why a row is left out.
const (
	tooLarge   Reason = "larger than the machine"
	noSize     Reason = "no processors"
	noRunTime  Reason = "no run time"
	noSubmit   Reason = "no submit time"
	noEstimate Reason = "no requested time"
)

// The statuses of a row that is one part of a job that was checkpointed or swapped out, and the highest of all.
const (
	swfContinued      = 2
	swfLastPartFailed = 4
	swfCancelled      = 5
)

const swfNode = "machine"

var machineSize = regexp.MustCompile(`(?i)^\W*max[ _]?(procs|nodes)\s*[:=\t][\s"]*(\d[\d,]*)?`)

// swfJob is the fields of a row that are used. A negative one is unknown.
type swfJob struct {
	line                                                                    int
	number, submit, wait, run, allocated, requested, estimate, status, user float64
}

// swfLog is what a file says, before it is cleaned.
type swfLog struct {
	procs, nodes int
	jobs         []swfJob
}

// claimsSWF reports whether a file's name or header says that it is SWF.
func claimsSWF(name, head string) bool {
	return slices.ContainsFunc(strings.Split(head, "\n"), machineSize.MatchString) || strings.HasSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".swf")
}

func hasSWFRow(head string) bool {
	return slices.ContainsFunc(strings.Split(head, "\n"), func(line string) bool { return isSWFRow(swfCells(line)) })
}

func isSWFRow(cells []string) bool {
	return len(cells) >= swfFields && countNumbers(cells[:swfFields]) == swfFields
}

func parseSWF(name string, file io.Reader) (*Trace, error) {
	text, err := readAll(name, file)
	if err != nil {
		return nil, err
	}
	var log swfLog
	number := 0
	for line := range strings.Lines(text) {
		number++
		if err := log.addLine(number, strings.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
	}
	log.joinParts()
	t, err := log.clean()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return t, nil
}

func (l *swfLog) addLine(number int, line string) error {
	if line == "" || line[0] == ';' || line[0] == '#' {
		l.addComment(line)
		return nil
	}
	cells := swfCells(line)
	if fields := cells[:min(len(cells), swfFields)]; len(l.jobs) == 0 && countNumbers(fields) <= len(fields)/2 {
		l.addComment(line) // a title, or the names of the columns
		return nil
	}
	if table.IsBlank(cells) {
		return nil
	}
	job, err := parseSWFJob(cells)
	job.line = number
	l.jobs = append(l.jobs, job)
	return err
}

func (l *swfLog) addComment(line string) {
	if match := machineSize.FindStringSubmatch(line); match != nil {
		size, _ := strconv.Atoi(strings.ReplaceAll(match[2], ",", "")) // 0, for unknown, if it is not a number
		if strings.EqualFold(match[1], "procs") {
			l.procs = cmp.Or(l.procs, size)
		} else {
			l.nodes = cmp.Or(l.nodes, size)
		}
	}
}

// swfCells splits a row at white space, or at another separator if a spreadsheet saved the file.
func swfCells(line string) []string {
	row, _, _ := strings.Cut(line, ";")
	cells := strings.Fields(row)
	for _, separator := range table.Separators {
		if separator != '\t' && strings.Count(line, string(separator)) >= swfFields-1 && !isSWFRow(cells) {
			return strings.Split(line, string(separator))
		}
	}
	return cells
}

func parseSWFNumber(cell string) (float64, bool) {
	n, err := strconv.ParseFloat(strings.Trim(cell, "\" \n"), 64)
	return n, err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
}

func countNumbers(cells []string) (count int) {
	for _, cell := range cells {
		if _, ok := parseSWFNumber(cell); ok {
			count++
		}
	}
	return count
}

func parseSWFJob(cells []string) (swfJob, error) {
	if len(cells) < swfFields {
		return swfJob{}, fmt.Errorf("the row has %d fields, and a job in the Standard Workload Format has %d", len(cells), swfFields)
	}
	var f [swfFields]float64
	for i := range f {
		var ok bool
		f[i], ok = parseSWFNumber(cells[i])
		if !ok {
			return swfJob{}, fmt.Errorf("field %d: expected a number, or -1 if it is unknown, got %.40q", i+1, cells[i])
		}
	}
	// Some tools add columns after the last. One that is added before it moves another field into the place of the status.
	if status := f[swfStatus]; !table.IsBlank(cells[swfFields:]) && (status < -1 || status > swfCancelled) {
		return swfJob{}, fmt.Errorf("the row has %d fields, and the first %d are not a job: field %d, its status, is %g", len(cells), swfFields, swfStatus+1, status)
	}
	for _, i := range []int{swfNumber, swfSubmit, swfWait, swfRun, swfRequestedTime, swfUser} {
		if math.Abs(f[i]) > maxSeconds {
			return swfJob{}, fmt.Errorf("field %d: %.40s is beyond the limit of %d", i+1, cells[i], int64(maxSeconds))
		}
	}
	return swfJob{
		number: f[swfNumber], submit: f[swfSubmit], wait: f[swfWait], run: f[swfRun], status: f[swfStatus], user: f[swfUser],
		allocated: f[swfAllocated], requested: f[swfRequested], estimate: f[swfRequestedTime],
	}, nil
}

func (j *swfJob) isPart() bool { return j.status >= swfContinued && j.status <= swfLastPartFailed }

// joinParts leaves one row for each job that ran in parts: its summary or, if it has none, its first part with the run time of all.
func (l *swfLog) joinParts() {
	summarised := map[float64]bool{}
	for _, job := range l.jobs {
		if job.isPart() {
			summarised[job.number] = false
		}
	}
	for _, job := range l.jobs {
		if _, hasParts := summarised[job.number]; hasParts && !job.isPart() {
			summarised[job.number] = true
		}
	}
	jobs, open := l.jobs[:0], map[float64]int{}
	for _, job := range l.jobs {
		switch i, continues := open[job.number]; {
		case !job.isPart():
			jobs = append(jobs, job)
		case summarised[job.number]:
		case continues:
			jobs[i].run = min(max(jobs[i].run, 0)+max(job.run, 0), maxSeconds)
			jobs[i].allocated = max(jobs[i].allocated, job.allocated)
		default:
			open[job.number], jobs = len(jobs), append(jobs, job)
		}
		if job.status != swfContinued {
			delete(open, job.number)
		}
	}
	l.jobs = jobs
}

// clean models the machine as one node, and leaves out the jobs that cannot be run on it, as published studies do.
func (l *swfLog) clean() (*Trace, error) {
	machine := cmp.Or(l.procs, l.nodes)
	node := &events.Heartbeat{Resources: processors(min(machine, table.MaxWhole))}
	switch {
	case len(l.jobs) == 0:
		return nil, errors.New("there are no jobs; each is a line of 18 numbers")
	case machine == 0:
		return nil, errors.New(`the size of the machine is not given; add a line such as "; MaxProcs: 128"`)
	}
	if err := check(node); err != nil {
		return nil, fmt.Errorf("the machine is too large: %w", err)
	}
	t := &Trace{Format: SWF, Dropped: Drops{}, Entries: append(make([]Entry, 0, 1+len(l.jobs)), Entry{Sender: swfNode, Body: node})}
	estimated := slices.ContainsFunc(l.jobs, func(job swfJob) bool { return job.estimate > 0 })
	asks, taken := map[int]events.Resources{}, make(map[int64]bool, len(l.jobs))
	for _, job := range l.jobs {
		if reason := job.fault(float64(machine), estimated); reason != "" {
			t.Dropped[reason]++
			continue
		}
		size, number := int(math.Ceil(job.size())), int64(job.number)
		if asks[size] == nil {
			asks[size] = processors(size)
		}
		id := strconv.FormatInt(number, 10)
		if taken[number] {
			id += "@" + strconv.Itoa(job.line)
		}
		taken[number] = true
		t.Entries = append(t.Entries, job.entry(id, asks[size]))
	}
	t.sortByTime()
	return t, nil
}

func processors(n int) events.Resources {
	return events.Resources{events.CPU: events.Quantity(n) * events.Unit}
}

func (j *swfJob) size() float64 {
	if j.requested > 0 {
		return j.requested
	}
	return j.allocated
}

func (j *swfJob) fault(machine float64, needsEstimate bool) Reason {
	switch {
	case max(j.allocated, j.requested) > machine:
		return tooLarge
	case j.size() <= 0:
		return noSize
	case j.run <= 0:
		return noRunTime
	case j.submit < 0:
		return noSubmit
	case needsEstimate && j.estimate <= 0:
		return noEstimate
	}
	return ""
}

func (j *swfJob) entry(id string, ask events.Resources) Entry {
	request, run, user := &events.Request{ID: id, Resources: ask}, seconds(j.run), "unknown"
	if j.estimate > 0 {
		request.Estimate = seconds(j.estimate)
		run = min(run, request.Estimate)
	}
	if j.user >= 0 {
		user = "u" + strconv.FormatInt(int64(j.user), 10)
	}
	entry := Entry{At: events.Time(0).Add(seconds(j.submit)), Sender: user, Body: request, Runs: &Runs{Other: Run{Lasts: run}}}
	if j.wait >= 0 {
		entry.RealStart = new(entry.At.Add(seconds(j.wait)))
	}
	return entry
}

const (
	second = events.Duration(time.Second)
	// maxSeconds is 100 years, the longest that a duration may be.
	maxSeconds = 36500 * 24 * 60 * 60
)

func seconds(n float64) events.Duration {
	return events.Duration(math.Round(n*1000)) * events.Duration(time.Millisecond)
}
