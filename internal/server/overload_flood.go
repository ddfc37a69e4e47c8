package server

import (
	"regexp"
	"sync"
	"time"
)

const (
	// Inputs are refused from when the broker has its own limit of them waiting to be stored, until it has few.
	// Its own refusals would wait behind those inputs, and pile up in memory meanwhile.
	congestionStart, congestionEnd = 100_000, 1000

	// A subject floods if, in one period, it has this many more refusals than all the others together.
	floodLead   = 1000
	floodPeriod = time.Second
)

// plainSubject has nothing that NATS would take for a wildcard or a function in a mapping.
var plainSubject = regexp.MustCompile(`^[\w@-]{1,128}(\.[\w@-]{1,128}){1,7}$`)

// floodDetector finds the subject that most refused inputs come on, by a majority vote that takes no memory.
// That subject alone stays refused once the queue is short, for as long as its flood lasts.
type floodDetector struct {
	mu        sync.Mutex
	candidate string
	lead      int
	since     time.Time
	found     string
}

func (d *floodDetector) count(subject string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lead == 0 {
		d.candidate = subject
	}
	if subject == d.candidate {
		d.lead++
	} else {
		d.lead--
	}
}

// subject returns the one that flooded in the last period, or "".
func (d *floodDetector) subject() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.since) >= floodPeriod {
		d.found = ""
		if d.lead >= floodLead && plainSubject.MatchString(d.candidate) {
			d.found = d.candidate
		}
		d.lead, d.since = 0, time.Now()
	}
	return d.found
}
