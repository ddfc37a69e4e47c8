package api

import (
	"cmp"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/allot/allot/events"
)

const maxScrapes = 4

// Metrics has a server's counters and histograms. The gauges are not stored here: each scrape reads them from the state.
type Metrics struct {
	inputs, decisions, refusals *prometheus.CounterVec
	work                        workCounters
	steps                       prometheus.Histogram
	queries                     *prometheus.HistogramVec
	takeovers                   prometheus.Counter
	registry                    *prometheus.Registry
}

// counter starts the series of the known values at 0, since one that first appears at 1 hides that increase from rate().
func counter[T ~string](name, help, label string, known ...T) *prometheus.CounterVec {
	counts := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	for _, value := range known {
		counts.WithLabelValues(string(value))
	}
	return counts
}

func NewMetrics() *Metrics {
	m := &Metrics{
		inputs: counter("allot_inputs_total", "Inputs that this server has seen decided.", "kind",
			events.InputHeartbeat, events.InputComplete, events.InputRequest, events.InputTick),
		decisions: counter("allot_decisions_total", "Decisions that this server has seen stored.", "kind",
			events.KindAllocated, events.KindVetoed, events.KindRejected, events.KindNodeLost, events.KindKeptOff),
		refusals: counter[events.Code]("allot_query_refusals_total", "Queries that were refused.", "code"),
		work:     newWorkCounters(),
		steps: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "allot_step_duration_seconds", Help: "Time that the allocator took over one input.",
			Buckets: prometheus.ExponentialBuckets(2e-6, 4, 11),
		}),
		queries: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "allot_query_duration_seconds", Help: "Time taken to answer a query, waiting included.",
			Buckets: prometheus.ExponentialBuckets(1e-4, 4, 9),
		}, []string{"query"}),
		takeovers: prometheus.NewCounter(prometheus.CounterOpts{Name: "allot_takeovers_total", Help: "Times that this server has become active."}),
		registry:  prometheus.NewRegistry(),
	}
	m.Register(m.inputs, m.decisions, m.refusals, m.steps, m.queries, m.takeovers,
		m.work.vetoes, m.work.failures, m.work.retries, m.work.outcomes,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Register adds metrics that are kept elsewhere.
func (m *Metrics) Register(more ...prometheus.Collector) { m.registry.MustRegister(more...) }

// CountTakeover records that this server has become active.
func (m *Metrics) CountTakeover() { m.takeovers.Inc() }

func (m *Metrics) ObserveStep(took time.Duration) { m.steps.Observe(took.Seconds()) }

// CountStep counts an input and its stored decisions.
func (m *Metrics) CountStep(in events.Input, decisions []events.Decision) {
	m.inputs.WithLabelValues(string(cmp.Or(in.Kind, "unknown"))).Inc()
	for _, d := range decisions {
		m.decisions.WithLabelValues(string(d.Fact.Kind())).Inc()
		m.work.count(d.Fact)
	}
}

func (m *Metrics) timeQuery(name events.QueryName, began time.Time) {
	m.queries.WithLabelValues(string(name)).Observe(time.Since(began).Seconds())
}

func (s *Service) metricsHandler() http.Handler {
	state := prometheus.NewRegistry()
	state.MustRegister(gauges{s.options})
	return promhttp.HandlerFor(prometheus.Gatherers{s.options.Metrics.registry, state}, promhttp.HandlerOpts{
		MaxRequestsInFlight: maxScrapes,
		ErrorLog:            slog.NewLogLogger(s.options.Logger.Handler(), slog.LevelWarn),
	})
}
