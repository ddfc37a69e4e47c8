package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace/table"
)

// Why a row of sacct's is left out, besides [noRunTime].
const (
	notStarted  Reason = "never started in Slurm"
	fitsNoNodes Reason = "too large for the nodes"
)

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
	s.listed, s.Entries = nil, slices.Grow(s.Entries, len(s.jobs))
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
	ofJobs := s.file.First(sacctOfJobs...)
	return ofJobs != "" && r.Text(ofJobs) == ""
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
		s.addRequest(job, cmp.Or(strings.Replace(job.id, "+", ":", 1), "line-"+strconv.Itoa(job.line)))
		return nil
	}
	if len(s.Entries)+tasks.Len() > maxJobs {
		return fmt.Errorf("the arrays have more than the limit of %d tasks", maxJobs)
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
