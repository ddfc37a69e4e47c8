package api

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/allot/allot/events"
)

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
