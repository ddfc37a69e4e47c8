package server

import (
	"regexp"
	"sync"
	"time"
)

const (
	// Inputs are refused from when congestionStart of them wait to be stored, which is the broker's own limit,
	// until congestionEnd do. The broker's own refusals would queue behind those inputs, and pile up in memory.
	congestionStart, congestionEnd = 100_000, 1000

	// A subject floods if, in one period, it has this many more refusals than all the others together.
	floodLead   = 1000
	floodPeriod = time.Second
)

// plainSubject matches a subject that is safe in a mapping: it has no wildcard or mapping function.
var plainSubject = regexp.MustCompile(`^[\w@-]{1,128}(\.[\w@-]{1,128}){1,7}$`)

// floodDetector finds the subject with a majority of the refused inputs, in constant memory (Boyer-Moore
// voting). After the congestion ends, only that subject stays refused, for as long as it floods.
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

// subject returns the subject that flooded in the last period, or "".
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
