package trace

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace/table"
)

var jobColumns = []table.Column{
	{Name: "submit", Aliases: []string{"submit_time", "submitted", "submitted_at", "arrival", "arrival_time"}, Units: table.TimeUnits},
	{Name: "duration", Aliases: []string{"run_time"}, Units: table.TimeUnits},
	{Name: "start", Aliases: []string{"start_time", "started", "started_at"}, Units: table.TimeUnits},
	{Name: "estimate", Units: table.TimeUnits},
	{Name: "id", Aliases: []string{"job_id"}},
	{Name: "user", Aliases: []string{"user_name"}},
	{Name: "queue"}, {Name: "partition"}, {Name: "count"}, {Name: "gang"}, {Name: "priority"},
}

// jobResources returns the columns of a job table that are resources. Only the nodes can tell a resource from a column such as exit_code.
func jobResources(nodes *Nodes) []table.Column {
	if nodes == nil {
		return commonResources
	}
	names := slices.DeleteFunc(slices.Clone(nodes.uncommon), func(name string) bool {
		return slices.ContainsFunc(jobColumns, func(c table.Column) bool { return c.Name == name })
	})
	return slices.Concat(commonResources, table.Plain(names...))
}

func jobTable(nodes *Nodes) *table.Layout {
	return &table.Layout{
		Needs:    "a table of jobs has the columns submit and duration, and one for each resource, such as cpu",
		Columns:  slices.Concat(jobColumns, jobResources(nodes)),
		Required: table.All("submit", "duration"),
	}
}

// jobReader reads a plain table of jobs.
type jobReader struct {
	*workload
	resources []string
	// shapes has what rows ask for, by the text of their cells. Most rows repeat an earlier one's.
	shapes map[string]shape
	rows   int
}

// shape is the part of a request that many share, and whether it fits the nodes.
type shape struct {
	events.Request
	fits bool
}

func parseJobs(file *table.Table, nodes *Nodes) (*Trace, error) {
	j := &jobReader{workload: newWorkload(JobTable, file, nodes), resources: resourcesIn(file, jobResources(nodes)), shapes: map[string]shape{}}
	if len(j.resources) == 0 {
		return nil, file.HeaderError(errors.New("the header has no resource that the nodes have; " + file.Layout.Needs))
	}
	j.Notes.ignored(file, "a job may have id, user, queue, partition, count, gang, priority, estimate, start, and the resources in --nodes")
	if err := file.Each(j.read); err != nil {
		return nil, err
	}
	if j.misfits.count == j.rows {
		j.Unfit = errors.New("no job fits any node: " + j.misfits.first)
	}
	j.sortByTime()
	return j.finish(), nil
}

func (j *jobReader) read(r *table.Row) {
	j.rows++
	id, user := cmp.Or(r.Name("id"), strconv.Itoa(j.rows)), j.users.name(r.Text("user"))
	job := Entry{At: r.Time("submit"), Sender: user, Runs: &Runs{Other: Run{Lasts: r.Duration("duration")}}}
	if !r.IsUnset("start") {
		job.RealStart = new(r.Time("start"))
		if *job.RealStart < job.At {
			r.Failf("start is before submit")
		}
	}
	request := j.shapeOf(r)
	request.ID = j.ids.unique(user, id, r.Line)
	request.Priority = r.Integer("priority", math.MinInt32, math.MaxInt32)
	if !r.IsUnset("estimate") {
		request.Estimate = r.Duration("estimate")
	}
	job.Body = &request
	j.Entries = append(j.Entries, job)
}

func (j *jobReader) shapeOf(r *table.Row) events.Request {
	key := cellsKey(r, j.resources...) + cellsKey(r, "queue", "partition", "count", "gang")
	s, known := j.shapes[key]
	if !known {
		s.Request = events.Request{
			ID: "any", Resources: readResources(r, j.resources), Queue: j.queues.name(r.Text("queue")),
			Count: r.Integer("count", 1, events.MaxCount), Gang: r.Flag("gang"),
		}
		j.confine(&s.Request, r.Text("partition"))
		r.Check("", check(&s.Request))
		s.fits = j.nodes.fit(&s.Request, 1)
		j.shapes[key] = s
	}
	j.noteIfMisfit(&s.Request, s.fits, r.Line)
	return s.Request
}

// cellsKey is the same for two rows only if they have the same text in some columns.
func cellsKey(r *table.Row, columns ...string) string {
	var key strings.Builder
	for _, column := range columns {
		key.WriteString(r.Text(column))
		key.WriteByte(0)
	}
	return key.String()
}
