package text

import (
	"strconv"
	"strings"
	"time"

	"github.com/allot/allot/events"
)

// Allocations is the table of who held what, with times in the given zone. Work that has not ended has run until now.
func Allocations(allocations []events.AllocationRecord, now events.Time, zone *time.Location) string {
	rows := [][]string{{"ALLOCATION", "QUEUE", "NODE", "HOLDS", "GPUS", "STARTED", "RAN", "ENDED", "HOW"}}
	for _, a := range allocations {
		ending := []string{span(a.Started, now), "", ""}
		if a.AllocationEnd != nil {
			ending = []string{span(a.Started, a.Ended), timeIn(zone, time.DateTime, a.Ended), howCell(a.AllocationEnd)}
		}
		rows = append(rows, append([]string{
			string(a.Allocation), a.Queue, a.Node, Resources(a.Resources), strings.Join(Mapped(a.GPUs, strconv.Itoa), ","), timeIn(zone, time.DateTime, a.Started),
		}, ending...))
	}
	return Table(withoutEmpty(rows, "GPUS", "ENDED", "HOW"))
}

// howCell leaves out the exit code of 0 that work has if it was ended without a report from its node.
func howCell(end *events.AllocationEnd) string {
	exit := "exit " + strconv.Itoa(end.ExitCode)
	if end.Reason == events.ReleaseCompleted {
		return exit
	}
	return Pick(end.Overran, "time limit", string(end.Reason)) + Pick(end.ExitCode == 0, "", ", "+exit)
}

// ListTrimmed returns a line that warns that a list lacks what has been trimmed, or "" if trimmed is nil.
func ListTrimmed(trimmed *events.Moment, zone *time.Location) string {
	if trimmed == nil {
		return ""
	}
	return "the log is trimmed, so nothing that had ended by " + timeIn(zone, time.RFC3339, trimmed.Time) + " is listed\n"
}
