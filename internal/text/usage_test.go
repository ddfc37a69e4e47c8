package text

import (
	"testing"

	"github.com/allot/allot/events"
)

func TestNamesInCSVStayText(t *testing.T) {
	for prefix, users := range map[string][]string{
		"'": {"-1", "@SUM", "007", "1e5", ".5", "12:30", "TRUE", "mar-1", "Sept2"},
		"":  {"joe", "mark", "e5", "truel", "jan.smith", "ann@example.org"},
	} {
		for _, user := range users {
			if got, want := UsageCSV(&events.UsageReply{Usage: []events.Usage{{Queue: "root.a", User: user}}}, Seconds), "queue,user\nroot.a,"+prefix+user+"\n"; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}
