package api

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/allot/allot/events"
)

// scrapeTimeout is short, since metrics are most needed when the logs cannot be reached.
const scrapeTimeout = time.Second

var (
	byQueue    = []string{"queue", "partition"}
	byResource = []string{"queue", "partition", "resource"}

	inputDesc     = prometheus.NewDesc("allot_last_input", "Sequence of the last input that was decided.", nil, nil)
	decisionDesc  = prometheus.NewDesc("allot_last_decision", "The n of the last decision.", nil, nil)
	foreignDesc   = prometheus.NewDesc("allot_foreign_messages", "Messages in the decision log that are no decisions.", nil, nil)
	waitingDesc   = prometheus.NewDesc("allot_waiting_requests", "Waiting requests, by the verdict of their last veto.", []string{"verdict"}, nil)
	guaranteeDesc = prometheus.NewDesc("allot_queue_guarantee", "What a queue is guaranteed, in the resource's own unit.", byResource, nil)
	maxDesc       = prometheus.NewDesc("allot_queue_max", "The most that a queue may use, in the resource's own unit.", byResource, nil)
	usedDesc      = prometheus.NewDesc("allot_queue_used", "What a queue uses, in the resource's own unit.", byResource, nil)
	backlogDesc   = prometheus.NewDesc("allot_queue_backlog", "What waits in a queue and under it, in the resource's own unit.", byResource, nil)
	runningDesc   = prometheus.NewDesc("allot_queue_running_allocations", "Allocations that run in a queue and under it.", byQueue, nil)
	pendingDesc   = prometheus.NewDesc("allot_queue_pending_allocations", "Allocations that wait in a queue and under it.", byQueue, nil)

	verdicts = []events.Verdict{events.VerdictNeverFits, events.VerdictLimit, events.VerdictPreempting,
		events.VerdictDelayed, events.VerdictNoRoom, events.VerdictQueued}
)

// gauges reads the state at each scrape, so that a queue that is gone leaves no series behind.
type gauges struct {
	options Options
}

// Describe sends nothing, which makes this an unchecked collector: its metrics need not be listed twice.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	report := reporter(out)
	report.health(g.options.Health())
	if status, err := g.options.Status(ctx); err == nil {
		report.status(status)
	}

	_ = g.options.CatchUp(ctx) // figures that are a little old are better than none
	census := g.options.Projector.Census()
	report.gauge(inputDesc, float64(census.Seq))
	report.gauge(decisionDesc, float64(census.N))
	report.gauge(foreignDesc, float64(g.options.Foreign()))
	for _, verdict := range verdicts {
		report.gauge(waitingDesc, float64(census.Waiting[verdict]), string(verdict))
	}
	report.queues(census.Queues, g.options.Projector.Waiting())
}

type reporter chan<- prometheus.Metric

func (out reporter) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

// queues reports every resource of the partition for each queue, so that a max of 0 shows as 0.
func (out reporter) queues(rows []events.QueueView, waiting iter.Seq[events.RequestView]) {
	resources := resourcesOf(rows)
	backlog := backlogOf(waiting, resources)
	for _, q := range rows {
		out.gauge(runningDesc, float64(q.Running), q.Queue, q.Partition)
		out.gauge(pendingDesc, float64(q.Pending), q.Queue, q.Partition)
		for name := range resources[q.Partition] {
			out.gauge(guaranteeDesc, amount(q.Guarantee, name), q.Queue, q.Partition, name)
			out.gauge(maxDesc, amount(q.Max, name), q.Queue, q.Partition, name)
			out.gauge(usedDesc, amount(q.Used, name), q.Queue, q.Partition, name)
			out.gauge(backlogDesc, backlog[series{q.Queue, q.Partition, name}], q.Queue, q.Partition, name)
		}
	}
}

func amount(r events.Resources, name string) float64 { return r[name].Number(name).Float64() }

// partitionResources lists each partition's resources. Only these become labels, since requests can name any number of others.
type partitionResources map[string]map[string]bool

func resourcesOf(rows []events.QueueView) partitionResources {
	resources := partitionResources{}
	for _, q := range rows {
		if resources[q.Partition] == nil {
			resources[q.Partition] = map[string]bool{}
		}
		for _, amounts := range []events.Resources{q.Max, q.Used} {
			for name := range amounts {
				resources[q.Partition][name] = true
			}
		}
	}
	return resources
}

type series struct{ queue, partition, resource string }

func backlogOf(waiting iter.Seq[events.RequestView], resources partitionResources) map[series]float64 {
	backlog := map[series]float64{}
	for r := range waiting {
		for name := range r.Resources {
			if !resources[r.Partition][name] {
				continue
			}
			asked := amount(r.Resources, name) * float64(r.Pending)
			for path := r.Queue; path != ""; path = path[:max(0, strings.LastIndexByte(path, '.'))] {
				backlog[series{path, r.Partition, name}] += asked
			}
		}
	}
	return backlog
}
