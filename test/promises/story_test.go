package promises

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

// All times are in milliseconds.
const (
	second events.Time = 1000
	minute             = 60 * second
	hour               = 60 * minute
	day                = 24 * hour
	never  events.Time = 1 << 60
)

// amounts has cpu, memory and GPU, in the units of [events.Quantity].
type amounts [3]int64

const (
	gpu    = 2
	device = int64(events.Unit)
)

var resourceNames = [...]string{events.CPU, events.Memory, events.GPU}

func amountsOf(r events.Resources) (a amounts) {
	for i, name := range resourceNames {
		a[i] = int64(r[name])
	}
	return a
}

func (a amounts) plus(b amounts, times int) amounts {
	for i := range a {
		a[i] += b[i] * int64(times)
	}
	return a
}

func (a amounts) resources() events.Resources {
	r := events.Resources{}
	for i, name := range resourceNames {
		if a[i] > 0 {
			r[name] = events.Quantity(a[i])
		}
	}
	return r
}

func (a amounts) String() string {
	var keys []string
	for i, name := range resourceNames {
		if a[i] > 0 {
			keys = append(keys, name+": "+events.Quantity(a[i]).Text(name))
		}
	}
	return strings.Join(keys, ", ")
}

// story is a cluster and all that happens to it.
type story struct {
	preempts                   bool
	after, grace, reserveAfter events.Time
	placement                  events.Placement
	queues                     []queueSpec
	nodes                      []nodeSpec
	jobs                       []job
	streams                    []stream
	estimates                  estimates
	// tick is the time between ticks. With 0, they come when they are due, as from a server.
	tick events.Time
	// stopsAfter is how long work takes to stop when it is told to. It may be longer than the grace.
	stopsAfter events.Time
}

type estimates int

const (
	noEstimates estimates = iota
	wrongEstimates
	rightEstimates
)

type queueSpec struct {
	name, capacity, max     string
	priority                int
	ordering                events.Ordering
	unpreemptible, lendsNot bool
	children                []queueSpec
}

type nodeSpec struct {
	name, rack string
	size       amounts
}

// job is a request, and how long each of its allocations really runs.
type job struct {
	user, name, queue string
	at, run, estimate events.Time
	ask               amounts
	count, priority   int
	gang              bool
	// These are its constraints.
	rack                 string
	onePerHost, sameRack bool
}

// stream submits a copy of its job at each interval, unless a backlog of them waits.
type stream struct {
	job
	every   events.Time
	backlog int
}

func span(t events.Time) events.Duration { return events.Duration(t) * 1_000_000 }

func (j *job) id() events.RequestID { return events.NewRequestID(j.user, j.name) }

// members is how many allocations start together.
func (j *job) members() int {
	if j.gang {
		return j.count
	}
	return 1
}

func (j *job) size() amounts { return amounts{}.plus(j.ask, j.members()) }

func (j *job) body() *events.Request {
	r := &events.Request{
		ID: j.name, App: j.name, Queue: j.queue, Resources: j.ask.resources(),
		Count: j.count, Gang: j.gang, Priority: j.priority, Estimate: span(j.estimate),
	}
	if j.rack != "" {
		r.Constraints = append(r.Constraints, events.Constraint{Attribute: "rack", In: events.Values{j.rack}})
	}
	if j.onePerHost {
		r.Constraints = append(r.Constraints, events.Constraint{Attribute: "host", Limit: 1})
	}
	if j.sameRack {
		r.Constraints = append(r.Constraints, events.Constraint{Attribute: "rack", Same: true})
	}
	return r
}

// keys writes those of its pairs whose value is not the zero one.
func keys(pairs ...any) string {
	var written []string
	for pair := range slices.Chunk(pairs, 2) {
		if value := fmt.Sprint(pair[1]); !slices.Contains([]string{"", "0", "0s", "false", "[]"}, value) {
			written = append(written, fmt.Sprint(pair[0], ": ", value))
		}
	}
	return strings.Join(written, ", ")
}

func (j *job) String() string {
	var constraints []string
	for _, c := range j.body().Constraints {
		constraints = append(constraints, "{"+keys("attribute", c.Attribute, "in", []string(c.In), "limit", c.Limit, "same", c.Same)+"}")
	}
	return fmt.Sprintf("request %s id: %s, queue: %s, %v, %s", j.user, j.name, j.queue, j.ask, keys("count", j.count, "gang", j.gang, "priority", j.priority,
		"estimate", span(j.estimate), "runs", span(j.run), "constraints", "["+strings.Join(constraints, ", ")+"]"))
}

func queueList(queues []queueSpec) string {
	var written []string
	for _, q := range queues {
		text := keys("name", q.name, "capacity", q.capacity, "max", q.max, "priority", q.priority, "ordering", q.ordering, "queues", queueList(q.children))
		if q.unpreemptible {
			text += ", preemptible: false"
		}
		if q.lendsNot {
			text += ", backfill: false"
		}
		written = append(written, "{"+text+"}")
	}
	return "[" + strings.Join(written, ", ") + "]"
}

func (s *story) config() string {
	return fmt.Sprintf("node_timeout: 0\nplacement: %s\nreserve_after: %v\npreemption: {enabled: %v, after: %v, grace: %v}\nqueues: %s\n",
		s.placement, span(s.reserveAfter), s.preempts, span(s.after), span(s.grace), queueList(s.queues))
}

func (s *story) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "# Ticks come every %v (0s is when due). Work takes %v to stop.\ncluster\n%s----\n\nplay\n", span(s.tick), span(s.stopsAfter), s.config())
	for _, n := range s.nodes {
		fmt.Fprintf(&out, "heartbeat %s %v, attributes: {rack: %s}\n", n.name, n.size, n.rack)
	}
	var now events.Time
	for _, j := range s.jobs {
		fmt.Fprintf(&out, "+%v %v\n", span(j.at-now), &j)
		now = j.at
	}
	for _, st := range s.streams {
		fmt.Fprintf(&out, "# From %v, every %v unless %d wait: %v\n", span(st.at), span(st.every), st.backlog, &st.job)
	}
	return out.String()
}
