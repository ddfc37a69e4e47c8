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
	waitingDesc   = prometheus.NewDesc("allot_waiting_requests", "Waiting requests, by their present verdict.", []string{"verdict"}, nil)
	guaranteeDesc = prometheus.NewDesc("allot_queue_guarantee", "What a queue is guaranteed, in the resource's own unit.", byResource, nil)
	maxDesc       = prometheus.NewDesc("allot_queue_max", "The most that a queue may use, in the resource's own unit.", byResource, nil)
	usedDesc      = prometheus.NewDesc("allot_queue_used", "What a queue uses, in the resource's own unit.", byResource, nil)
	backlogDesc   = prometheus.NewDesc("allot_queue_backlog", "What waits in a queue and under it, in the resource's own unit.", byResource, nil)
	runningDesc   = prometheus.NewDesc("allot_queue_running_allocations", "Allocations that run in a queue and under it.", byQueue, nil)
	pendingDesc   = prometheus.NewDesc("allot_queue_pending_allocations", "Allocations that wait in a queue and under it.", byQueue, nil)
	blockedDesc   = prometheus.NewDesc("allot_queue_blocked_allocations", "Allocations of blocked requests in a queue and under it.", byQueue, nil)
	pastUseDesc   = prometheus.NewDesc("allot_queue_past_use", "The past use of a queue that a half_life orders, in the resource's own unit.", byResource, nil)
	throttledDesc = prometheus.NewDesc("allot_requests_at_max_running", "Waiting requests that run as many allocations as their max_running allows.", nil, nil)

	verdicts = []events.Verdict{events.VerdictBlocked, events.VerdictNeverFits, events.VerdictLimit, events.VerdictPreempting,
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
	stats := g.options.Projector.Stats()
	report.gauge(inputDesc, float64(stats.Seq))
	report.gauge(decisionDesc, float64(stats.N))
	report.gauge(foreignDesc, float64(g.options.Foreign()))
	for _, verdict := range verdicts {
		report.gauge(waitingDesc, float64(stats.Waiting[verdict]), string(verdict))
	}
	report.queues(stats.Queues, g.options.Projector.Waiting())
	state, _ := g.options.Projector.Clone() // so that a walk of many nodes does not hold up the projector
	report.nodes(stats.Queues, state.Nodes(""))
	report.bookings(state.Bookings())
}

type reporter chan<- prometheus.Metric

func (out reporter) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

// queues reports every resource of the partition for each queue, so that a max of 0 shows as 0.
func (out reporter) queues(rows []events.QueueView, waiting iter.Seq[events.RequestView]) {
	resources := resourcesOf(rows)
	backlog, throttled := backlogOf(waiting, resources)
	out.gauge(throttledDesc, float64(throttled))
	for _, q := range rows {
		out.gauge(runningDesc, float64(q.Running), q.Queue, q.Partition)
		out.gauge(pendingDesc, float64(q.Pending), q.Queue, q.Partition)
		out.gauge(blockedDesc, float64(q.Blocked), q.Queue, q.Partition)
		for name := range resources[q.Partition] {
			if q.PastUse != nil {
				out.gauge(pastUseDesc, amount(q.PastUse, name), q.Queue, q.Partition, name)
			}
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

// backlogOf adds up what waits and is not blocked. It also counts the requests that are at their max_running.
func backlogOf(waiting iter.Seq[events.RequestView], resources partitionResources) (backlog map[series]float64, throttled int) {
	backlog = map[series]float64{}
	for r := range waiting {
		if r.Verdict == events.VerdictBlocked {
			continue
		}
		if r.MaxRunning > 0 && r.Running >= r.MaxRunning {
			throttled++
		}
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
	return backlog, throttled
}

// Health is what a server knows of itself without asking the broker.
type Health struct {
	Ready, Active bool
	// Failing has an entry for every background task. Its keys are the values of the metric label "chore".
	Failing map[string]bool
}

var (
	byLog = []string{"log"}

	readyDesc           = prometheus.NewDesc("allot_ready", "1 if the server can play its part, as /readyz says.", nil, nil)
	activeDesc          = prometheus.NewDesc("allot_active", "1 if this server holds the lease, and 0 if it stands by.", nil, nil)
	taskDesc            = prometheus.NewDesc("allot_chore_failing", "1 if the last attempt at some work in the background failed.", []string{"chore"}, nil)
	lagDesc             = prometheus.NewDesc("allot_lag_inputs", "Inputs that are stored and not yet decided.", nil, nil)
	logBytesDesc        = prometheus.NewDesc("allot_log_bytes", "Size of a log, or of the checkpoints, on each replica.", byLog, nil)
	replicasDesc        = prometheus.NewDesc("allot_log_replicas", "Replicas that a log should have.", byLog, nil)
	currentDesc         = prometheus.NewDesc("allot_log_replicas_current", "Replicas of a log that are up to date.", byLog, nil)
	inputLimitDesc      = prometheus.NewDesc("allot_input_log_limit_bytes", "Size at which the input log refuses inputs, if there is one.", nil, nil)
	inputsFullDesc      = prometheus.NewDesc("allot_input_log_full", "1 if the input log is at its limit.", nil, nil)
	checkpointInputDesc = prometheus.NewDesc("allot_checkpoint_input", "Last input of the newest shared checkpoint, or 0.", nil, nil)
	checkpointTimeDesc  = prometheus.NewDesc("allot_checkpoint_timestamp_seconds", "The log's clock at the newest shared checkpoint, or 0.", nil, nil)
)

func (out reporter) flag(desc *prometheus.Desc, set bool, labels ...string) {
	value := 0.0
	if set {
		value = 1
	}
	out.gauge(desc, value, labels...)
}

func (out reporter) health(h Health) {
	out.flag(readyDesc, h.Ready)
	out.flag(activeDesc, h.Active)
	for task, failing := range h.Failing {
		out.flag(taskDesc, failing, task)
	}
}

func (out reporter) status(s *events.StatusReply) {
	out.gauge(lagDesc, float64(s.Lag))
	for name, log := range map[string]events.LogStatus{"inputs": s.Inputs, "decisions": s.Decisions} {
		out.gauge(logBytesDesc, float64(log.Bytes), name)
		out.gauge(replicasDesc, float64(log.Replicas), name)
		out.gauge(currentDesc, float64(log.Current), name)
	}
	out.gauge(logBytesDesc, float64(s.CheckpointBytes), "checkpoints")
	out.flag(inputsFullDesc, s.Inputs.Full)
	if s.Inputs.Limit != 0 {
		out.gauge(inputLimitDesc, float64(s.Inputs.Limit))
	}
	var newest events.CheckpointStatus
	if s.Checkpoint != nil {
		newest = *s.Checkpoint
	}
	out.gauge(checkpointInputDesc, float64(newest.Input))
	out.gauge(checkpointTimeDesc, float64(newest.Time)/1000)
}
