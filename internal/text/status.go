package text

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/allot/allot/events"
)

// Status says which server is active, and how far the logs and their checkpoints have come.
func Status(s *events.StatusReply, now events.Time) string {
	var p Page
	line := func(label, content string) { p.Linef("%-11s %s", label, content) }
	server := func(label string, v events.Server) {
		line(label, fmt.Sprintf("%s (pid %d, %s) for %s", v.Name, v.PID, v.HTTP, span(v.Since, now)))
		for _, problem := range v.Problems {
			line("", "! "+problem)
		}
	}
	if s.Active == nil {
		line("active", "none: nothing is being decided")
	} else {
		server("active", *s.Active)
	}
	if len(s.Standbys) == 0 {
		line("standby", "none")
	}
	for _, standby := range s.Standbys {
		server("standby", standby)
	}
	line("inputs", logStatus(s.Inputs))
	line("decisions", logStatus(s.Decisions))
	line("decided", fmt.Sprintf("through input %d and decision %d", s.Decided, s.N))
	line("lag", Count(int(s.Lag), "input"))
	ahead := events.Time(cmp.Or(s.Clock, &events.ClockStatus{}).AheadMillis)
	line("checkpoint", checkpointStatus(s, now+ahead))
	if s.Clock != nil {
		line("clock", fmt.Sprintf("the broker's clock went back at input %d: an earlier input was stamped in its future", s.Clock.Input))
		line("", "timers run on, and the log's times are "+span(0, ahead)+" ahead of the broker's")
	}
	return p.String()
}

func logStatus(log events.LogStatus) string {
	extent := Pick(log.Last == 0, "none yet", fmt.Sprintf("%d to %d", log.First, log.Last))
	size := humanize.IBytes(log.Bytes) + Pick(log.Limit == 0, "", " of "+humanize.IBytes(log.Limit)) + Pick(log.Full, " (FULL)", "")
	replicas := Pick(log.Current >= log.Replicas, "", fmt.Sprintf("only %d of ", log.Current)) + Count(log.Replicas, "replica")
	return fmt.Sprintf("%s, %s, on %s", extent, size, replicas)
}

func checkpointStatus(s *events.StatusReply, now events.Time) string {
	c := s.Checkpoint
	if c == nil {
		return "none yet"
	}
	return fmt.Sprintf("at input %d and decision %d, %s ago; %d kept, %s",
		c.Input, c.N, span(c.Time, now), s.Checkpoints, humanize.IBytes(s.CheckpointBytes))
}
