package audit

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/internal/journal/logfile"
)

// entry is a line of a file of decisions, or a message of their stream. Its
// fact is left unread, since most are only compared with one that is at hand.
type entry struct {
	n, cause uint64
	rules    int
	chain    chain.Hash
	// place is the number of the line, or the sequence of the message.
	place uint64
	// file is set if there are several.
	file string
	// data is the whole line, or the message's body.
	data []byte

	// subject is empty for a line.
	subject string
	// foreign is true of a message that lacks a decision's headers or its body, and labelled if it has either header.
	foreign, labelled bool
}

func (e *entry) isLine() bool { return e.subject == "" }

// says reports whether the entry is just that decision, whose stored form is given too.
func (e *entry) says(d *events.Decision, subject string, body []byte) bool {
	if !e.isLine() {
		return e.subject == subject && bytes.Equal(e.data, body)
	}
	line := e.exported(*d)
	if bytes.Equal(e.data, line) {
		return true
	}
	got, err := logfile.Normal(e.data)
	want, _ := logfile.Normal(line)
	return err == nil && bytes.Equal(got, want)
}

// exported writes a decision as a line, with the entry's chain and rules.
func (e *entry) exported(d events.Decision) []byte {
	line, _ := journal.Stored{Decision: d, Chain: e.chain, Rules: e.rules}.MarshalJSON() // no fact can fail
	return line
}

// stored reads the decision, and gives it as the stream held it too.
func (e *entry) stored(cluster events.Cluster) (d events.Decision, subject string, body []byte, err error) {
	if !e.isLine() {
		d, err = events.DecodeDecision(e.data)
		return d, e.subject, e.data, err
	}
	line, err := logfile.Normal(e.data)
	if err == nil {
		err = d.UnmarshalJSON(line)
	}
	if err != nil {
		return d, "", nil, err
	}
	return d, cluster.DecisionSubject(d.Fact.Topic()), d.Encode(), nil
}

// describe says where the entry is, and what it holds.
func (e *entry) describe() (place, content string) {
	if e.isLine() {
		return fmt.Sprintf("line %d of %s", e.place, cmp.Or(e.file, "the decisions")), string(e.data)
	}
	place = fmt.Sprintf("message %d of the decision stream, on %s", e.place, e.subject)
	d, err := events.DecodeDecision(e.data)
	if err != nil {
		return place, fmt.Sprintf("%q", e.data)
	}
	return place, string(e.exported(d))
}
