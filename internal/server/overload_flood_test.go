package server

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyOneSubjectThatOutdoesAllOthersFloods(t *testing.T) {
	const loud = "allot.in.request.loud"
	for name, c := range map[string]struct {
		subject       string
		count, others int
		want          string
	}{
		"a flood among other senders": {loud, 3 * floodLead, floodLead, loud},
		"too few to be a flood":       {loud, floodLead - 1, 0, ""},
		"no more than all the others": {loud, 2 * floodLead, 2 * floodLead, ""},
		"a wildcard":                  {"allot.in.request.*", 3 * floodLead, 0, ""},
		"a mapping's function":        {"allot.in.request.{{wildcard(1)}}", 3 * floodLead, 0, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var w floodDetector
				for i := range c.count {
					if i < c.others {
						w.count(fmt.Sprint("allot.in.heartbeat.n", i))
					}
					w.count(c.subject)
				}
				for _, want := range []string{c.want, c.want, ""} {
					if got := w.subject(); got != want {
						t.Fatalf("got %q, want %q", got, want)
					}
					time.Sleep(floodPeriod / 2)
				}
			})
		})
	}
}
