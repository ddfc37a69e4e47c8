package text

import (
	"fmt"
	"time"

	"github.com/allot/allot/events"
)

// AsOf names the past moment that was asked for, which is just after the input seq, stored at a time.
func AsOf(asked events.When, seq uint64, at events.Time, zone *time.Location) string {
	const layout = time.DateTime + " MST"
	line := fmt.Sprintf("As of %s, just after input %d", timeIn(zone, layout, at), seq)
	if t, isTime := asked.Time(); isTime && t/1000 != at/1000 {
		line += ", the log's last before " + timeIn(zone, layout, t)
	}
	return line + "."
}
