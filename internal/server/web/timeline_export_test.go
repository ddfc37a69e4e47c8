package web

import "testing"

// LimitTimeline lowers how many ended allocations a chart may read. Call it before the server starts.
func LimitTimeline(t *testing.T, most int) {
	usual := timelineMostEnded
	timelineMostEnded = most
	t.Cleanup(func() { timelineMostEnded = usual })
}
