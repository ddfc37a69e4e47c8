package api

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/allot/allot/events"
)

// scrapeTimeout bounds what a scrape waits for, since it matters most when the logs are out of reach.
const scrapeTimeout = time.Second

var (
	byQueue    = []string{"queue", "partition"}
	byResource = []string{"queue", "partition", "resource"}

	readyDesc     = prometheus.NewDesc("allot_ready", "1 if inputs can be decided, as /readyz says.", nil, nil)
	lagDesc       = prometheus.NewDesc("allot_lag_inputs", "Inputs that are stored and not yet decided.", nil, nil)
	inputDesc     = prometheus.NewDesc("allot_last_input", "Sequence of the last input that was decided.", nil, nil)
	decisionDesc  = prometheus.NewDesc("allot_last_decision", "The n of the last decision.", nil, nil)
	waitingDesc   = prometheus.NewDesc("allot_waiting_requests", "Waiting requests, by the verdict of their last veto.", []string{"verdict"}, nil)
	guaranteeDesc = prometheus.NewDesc("allot_queue_guarantee", "What a queue is guaranteed, in the resource's own unit.", byResource, nil)
	maxDesc       = prometheus.NewDesc("allot_queue_max", "The most that a queue may use, in the resource's own unit.", byResource, nil)
	usedDesc      = prometheus.NewDesc("allot_queue_used", "What a queue uses, in the resource's own unit.", byResource, nil)
	runningDesc   = prometheus.NewDesc("allot_queue_running_allocations", "Allocations that run in a queue and under it.", byQueue, nil)
	pendingDesc   = prometheus.NewDesc("allot_queue_pending_allocations", "The backlog: allocations that wait in a queue and under it.", byQueue, nil)

	verdicts = []events.Verdict{events.VerdictNeverFits, events.VerdictLimit, events.VerdictPreempting,
		events.VerdictDelayed, events.VerdictNoRoom, events.VerdictQueued}
)

// gauges reads the state at each scrape, so that a queue that is gone leaves no series behind.
type gauges struct {
	options Options
}

func (gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{readyDesc, lagDesc, inputDesc, decisionDesc, waitingDesc,
		guaranteeDesc, maxDesc, usedDesc, runningDesc, pendingDesc} {
		out <- desc
	}
}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	report := reporter(out)
	if lag, err := g.options.Lag(ctx); err == nil {
		report.gauge(lagDesc, float64(lag))
	}
	ready := 0.0
	if g.options.Ready() == nil {
		ready = 1
	}
	report.gauge(readyDesc, ready)

	_ = g.options.CatchUp(ctx) // figures that are a little old are better than none
	census := g.options.Projector.Census()
	report.gauge(inputDesc, float64(census.Seq))
	report.gauge(decisionDesc, float64(census.N))
	for _, verdict := range verdicts {
		report.gauge(waitingDesc, float64(census.Waiting[verdict]), string(verdict))
	}
	report.queues(census.Queues)
}

type reporter chan<- prometheus.Metric

func (out reporter) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

// queues gives every queue each resource of its partition, so that a max of 0 shows as 0.
func (out reporter) queues(rows []events.QueueView) {
	resources := map[string]map[string]bool{} // by partition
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
	for _, q := range rows {
		out.gauge(runningDesc, float64(q.Running), q.Queue, q.Partition)
		out.gauge(pendingDesc, float64(q.Pending), q.Queue, q.Partition)
		for name := range resources[q.Partition] {
			out.gauge(guaranteeDesc, q.Guarantee[name].Number(name).Float64(), q.Queue, q.Partition, name)
			out.gauge(maxDesc, q.Max[name].Number(name).Float64(), q.Queue, q.Partition, name)
			out.gauge(usedDesc, q.Used[name].Number(name).Float64(), q.Queue, q.Partition, name)
		}
	}
}
