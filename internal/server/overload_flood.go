package server

import (
	"regexp"
	"sync"
	"time"
)

const (
	// Inputs are refused from when the broker has its own limit of them waiting to be stored, until it has few.
	// Its own refusals would wait behind those inputs, and pile up in memory meanwhile.
	longestQueue, shortQueue = 100_000, 1000

	// A subject floods if, in one period, it has this many more refusals than all the others together.
	floodLead   = 1000
	floodPeriod = time.Second
)

// plainSubject has nothing that NATS would take for a wildcard or a function in a mapping.
var plainSubject = regexp.MustCompile(`^[\w@-]{1,128}(\.[\w@-]{1,128}){1,7}$`)

// floodWatch finds the subject that most refused inputs come on, by a majority vote that takes no memory.
// That subject alone stays refused once the queue is short, for as long as its flood lasts.
type floodWatch struct {
	mu        sync.Mutex
	candidate string
	lead      int
	since     time.Time
	found     string
}

func (w *floodWatch) count(subject string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lead == 0 {
		w.candidate = subject
	}
	if subject == w.candidate {
		w.lead++
	} else {
		w.lead--
	}
}

// subject returns the one that flooded in the last period, or "".
func (w *floodWatch) subject() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.since) >= floodPeriod {
		w.found = ""
		if w.lead >= floodLead && plainSubject.MatchString(w.candidate) {
			w.found = w.candidate
		}
		w.lead, w.since = 0, time.Now()
	}
	return w.found
}
