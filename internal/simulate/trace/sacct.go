package trace

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace/table"
	"github.com/allot/allot/internal/text"
)

const sacctCommand = "TZ=UTC sacct -a -X -D -P -S now-30days -o JobID,User,Account,Partition,Submit,Eligible,Start,Elapsed,Timelimit,State,ReqTRES,AllocTRES"

// Why a row of sacct's is left out, besides [noRunTime].
const (
	notStarted  Reason = "never started in Slurm"
	fitsNoNodes Reason = "too large for the nodes"
)

// The fields that give one fact, the best first.
var (
	sacctIDs      = []string{"JobID", "JobIDRaw"}
	sacctElapsed  = []string{"ElapsedRaw", "Elapsed"}
	sacctCPUTime  = []string{"CPUTimeRAW", "CPUTime"}
	sacctHeldCPUs = []string{"AllocTRES", "AllocCPUS", "NCPUS"}
	// Slurm 23.02 renamed Reserved to Planned. Each is the time from Eligible to Start, and the CPU ones multiply it by ReqCPUS.
	sacctWait    = []string{"Planned", "Reserved"}
	sacctCPUWait = []string{"PlannedCPURAW", "ResvCPURAW", "PlannedCPU", "ResvCPU"}
)

var sacct = &table.Layout{
	Needs: "for Slurm's history, save the output of: " + sacctCommand,
	Columns: slices.Concat(
		table.Plain("User", "UID", "Account", "Partition", "Cluster"),
		withForm(`\d+([_+.].*)?`, sacctIDs...),
		withForm(`\d{4}-\d\d-\d\dT.*|\d{10}|Unknown|None`, "Submit", "Eligible", "Start", "End"),
		withForm(`[\d-]+:[\d:.]+|[A-Z][A-Za-z_]+|`, "Elapsed", "CPUTime", "Timelimit", "Planned", "Reserved", "PlannedCPU", "ResvCPU"),
		withForm(`[\d.]+K?|`, "ElapsedRaw", "CPUTimeRAW", "PlannedCPURAW", "ResvCPURAW", "AllocCPUS", "NCPUS", "ReqCPUS", "AllocNodes", "NNodes", "ReqNodes"),
		withForm(`\d*|UNLIMITED|Partition_Limit`, "TimelimitRaw"),
		withForm(`[A-Z_]+\+?( by \d+)?`, "State"),
		withForm(`[\d.]+[KMGTP]?[cn?]?|`, "ReqMem"),
		withForm(`.+=.+|`, "AllocTRES", "ReqTRES")),
	Required: [][]string{{"Submit"}, slices.Concat([]string{"Elapsed", "ElapsedRaw", "End"}, sacctCPUTime), append([]string{"ReqTRES", "ReqCPUS"}, sacctHeldCPUs...)},
	FreeText: []string{"JobName", "Constraints", "Comment", "AdminComment", "SystemComment", "Extra", "SubmitLine", "WorkDir", "WCKey", "Container", "StdIn", "StdOut", "StdErr"},
}

func withForm(pattern string, names ...string) []table.Column {
	columns, form := table.Plain(names...), regexp.MustCompile("^(?:"+pattern+")$")
	for i := range columns {
		columns[i].Form = form
	}
	return columns
}

var (
	alignedSacct    = regexp.MustCompile(`(?m)^.*\b(?:JobID|Submit|Elapsed)\b.*\n *-+ -[- ]*$`)
	headerlessSacct = regexp.MustCompile(`^\s*(?:.*\|)?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\|`)
)

// unreadableSacct returns an error if a text is sacct's, in a form that has lost some of what it says.
func unreadableSacct(head string) error {
	switch {
	case alignedSacct.MatchString(head):
		return errors.New("this is sacct's output without -P, which cuts long values short")
	case headerlessSacct.MatchString(head):
		return errors.New("this looks like sacct's output with no header, so its fields are unknown")
	}
	return nil
}

// sacctJob is a row of sacct's that is not a step.
type sacctJob struct {
	line              int
	id, user, account string
	ask               *sacctAsk
	// arrival is when the job could first have started. The start is 0 if it is not known.
	arrival, start events.Time
	run, limit     events.Duration
	// cpuSeconds stands for the run time in a file that has no other.
	cpuSeconds int
	fault      Reason
	unfinished bool
	postponed  bool
}

// sacctReader reads the output of Slurm's sacct.
type sacctReader struct {
	*workload
	jobs []sacctJob
	// listed finds a job in jobs, since dumps of adjoining periods both list the jobs that span them.
	listed   map[listing]int
	asks     map[string]*sacctAsk
	clusters map[string]bool
	// unoffered has the resources that jobs held and no node has.
	unoffered map[string]bool
}

type listing struct {
	cluster, id string
	submit      events.Time
}

func parseSacct(file *table.Table, nodes *Nodes) (*Trace, error) {
	s := &sacctReader{
		workload: newWorkload(Sacct, file, nodes),
		listed:   map[listing]int{}, asks: map[string]*sacctAsk{}, clusters: map[string]bool{}, unoffered: map[string]bool{},
	}
	if !file.Has(sacctElapsed...) && !file.Has(sacctCPUTime...) && !file.Has("Start") {
		return nil, file.HeaderError(fmt.Errorf("the header lacks Elapsed or Start; %s", sacct.Needs))
	}
	if err := file.Each(s.read); err != nil {
		return nil, err
	}
	if len(s.jobs) == 0 {
		return nil, file.HeaderError(fmt.Errorf("every row is a step of a job; %s", sacct.Needs))
	}
	s.listed = nil
	if s.timedByCPUs() {
		s.divideCPUTimes()
	}
	for i := range s.jobs {
		if err := s.add(&s.jobs[i]); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file.Name, s.jobs[i].line, err)
		}
	}
	s.noteAssumptions()
	s.sortByTime()
	return s.finish(), nil
}

// timedByCPUs reports whether only the cpu time tells how long jobs ran.
func (s *sacctReader) timedByCPUs() bool {
	return !s.file.Has(sacctElapsed...) && (!s.file.Has("Start") || !s.file.Has("End"))
}

func (s *sacctReader) read(r *table.Row) {
	id := r.Name(s.file.First(sacctIDs...))
	if s.isStep(r, id) {
		return
	}
	user := r.Text("User")
	if user == "" && r.Text("UID") != "" {
		user = "u" + r.Text("UID")
	}
	job := sacctJob{line: r.Line, id: id, user: s.users.name(user), account: s.queues.name(events.Token(r.Text("Account"))), ask: s.askOf(r)}
	key := listing{r.Text("Cluster"), id, r.Time("Submit")}
	s.readTimes(r, &job, key.submit)
	s.clusters[key.cluster] = true
	if i, again := s.listed[key]; again && id != "" {
		if job.run >= s.jobs[i].run && job.cpuSeconds >= s.jobs[i].cpuSeconds {
			s.jobs[i] = job
		}
		return
	}
	s.listed[key] = len(s.jobs)
	s.jobs = append(s.jobs, job)
}

// isStep knows a step by its id or else by a field that sacct prints only for jobs.
func (s *sacctReader) isStep(r *table.Row, id string) bool {
	if id != "" {
		return strings.Contains(id, ".") && !strings.Contains(id, "[") // a long range of tasks ends in dots
	}
	ofJobs := s.file.First("Partition", "User", "UID", "Timelimit", "TimelimitRaw", "ReqTRES")
	return ofJobs != "" && r.Text(ofJobs) == ""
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
	if column := s.file.First(sacctWait...); !isUnset(r.Text(column)) {
		return arrival.Add(slurmDuration(r, column, second))
	}
	if column, cpus := s.file.First(sacctCPUWait...), slurmNumber(r, "ReqCPUS", r.Text("ReqCPUS"), 1); !isUnset(r.Text(column)) && cpus > 0 {
		return arrival.Add(seconds(min(float64(slurmCPUSeconds(r, column))/cpus, maxSeconds)))
	}
	return 0
}

// add makes a request of each task of a row, or counts them as dropped.
func (s *sacctReader) add(job *sacctJob) error {
	array, tasks := arrayTasks(job.id)
	if job.fault == "" && !job.ask.fits {
		job.fault = fitsNoNodes
		s.noteIfMisfit(&job.ask.Request, false, job.line)
	}
	if job.fault != "" {
		s.Dropped[job.fault] += max(1, tasks.Len())
		return nil
	}
	if tasks.Len() == 0 {
		s.addRequest(job, cmp.Or(job.id, "line-"+strconv.Itoa(job.line)))
		return nil
	}
	if len(s.Entries)+tasks.Len() > maxOffers {
		return fmt.Errorf("the arrays have more than the limit of %d tasks", maxOffers)
	}
	for task := range tasks.All() {
		s.addRequest(job, array+"_"+strconv.Itoa(task))
	}
	return nil
}

// arrayTasks reads an id such as 12_[1-9,20%4], which stands for several tasks of an array. Any other id has no tasks.
func arrayTasks(id string) (array string, tasks events.Indexes) {
	array, list, found := strings.Cut(id, "_[")
	if found {
		list, _, _ = strings.Cut(strings.TrimSuffix(list, "]"), "%")
		tasks, _ = events.ParseIndexes(list) // a list that sacct has cut short counts as one job
	}
	return array, tasks
}

func (s *sacctReader) addRequest(job *sacctJob, id string) {
	request := job.ask.Request
	request.ID, request.Queue, request.Estimate = s.ids.unique(job.user, id, job.line), job.account, job.limit
	entry := Entry{At: job.arrival, Sender: job.user, Body: &request, Runs: &Runs{Other: Run{Lasts: job.run}}}
	if job.start > 0 {
		entry.RealStart = new(job.start)
	}
	s.Entries = append(s.Entries, entry)
}

func (s *sacctReader) noteAssumptions() {
	var unfinished, postponed, components, fragments cases
	for _, job := range s.jobs {
		for c, applies := range map[*cases]bool{&unfinished: job.unfinished, &postponed: job.postponed, &components: strings.Contains(job.id, "+")} {
			if applies && job.fault == "" {
				c.add("line %d", job.line)
			}
		}
	}
	for _, line := range s.file.Fragments {
		fragments.add("line %d", line)
	}
	s.Notes.about(s.file, fragments, "line", "skipped %s with too few fields")
	s.Notes.about(s.file, postponed, "job", "waits count from Eligible, which is after Submit for %s")
	s.Notes.about(s.file, unfinished, "job", "the time so far is taken as the run time of %s that had not ended")
	s.Notes.about(s.file, components, "component", "heterogeneous jobs are split into %s, which need not start together")
	if len(s.unoffered) > 0 {
		s.Notes.addf(s.file, "ignored the jobs' %s, which no node has", text.Names(slices.Sorted(maps.Keys(s.unoffered))))
	}
	if len(s.clusters) > 1 {
		s.Notes.addf(s.file, "the jobs of %s all run on these nodes; sacct -M picks one cluster", text.Names(slices.Sorted(maps.Keys(s.clusters))))
	}
	s.noteMissingFields()
}

func (s *sacctReader) noteMissingFields() {
	var lacks, effects []string
	for _, gap := range []struct {
		matters bool
		fields  []string
		effect  string
	}{
		{true, []string{"User", "UID"}, "all jobs are one user's"},
		{true, []string{"Timelimit", "TimelimitRaw"}, "no job has an estimate"},
		{true, []string{"NNodes", "AllocNodes", "ReqNodes", "AllocTRES", "ReqTRES"}, "each job is on one node"},
		{s.nodes.haveResource(events.Memory), []string{"ReqMem", "AllocTRES", "ReqTRES"}, "no job asks for memory"},
		{s.nodes.haveResource(events.GPU), []string{"AllocTRES", "ReqTRES"}, "no job asks for a GPU"},
		{s.nodes.any(func(g *nodeGroup) bool { return len(g.partitions) > 0 }), []string{"Partition"}, "any job may run on any node"},
		{!s.file.Has("Partition", "User", "UID", "Timelimit", "TimelimitRaw", "ReqTRES"), sacctIDs, "a step would count as a job"},
	} {
		if gap.matters && !s.file.Has(gap.fields...) {
			lacks, effects = append(lacks, gap.fields[0]), append(effects, gap.effect)
		}
	}
	if len(lacks) > 0 {
		s.Notes.addf(s.file, "it lacks %s, so %s", strings.Join(lacks, ", "), strings.Join(effects, "; "))
	}
	if column := s.file.First(slices.Concat(sacctWait, sacctCPUWait)...); column != "" && !s.file.Has("Start") {
		s.Notes.addf(s.file, "it lacks Start, so the real waits come from %s", column)
	}
}
