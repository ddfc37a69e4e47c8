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

// entry is a line of a file of decisions, or a message of the decision stream. Its fact is not
// decoded, since most entries are only compared with an expected decision.
type entry struct {
	n, cause uint64
	rules    int
	chain    chain.Hash
	// place is the line number, or the message's sequence.
	place uint64
	// file is set only if the log has several files.
	file string
	// data is the whole line, or the message's body.
	data []byte

	// subject is empty for a line.
	subject string
	// foreign is true if the message lacks a decision's headers or body. labelled is true if it has at least one of the headers.
	foreign, labelled bool
}

func (e *entry) isLine() bool { return e.subject == "" }

// matches reports whether the entry is exactly the decision d, whose stored form is subject and body.
func (e *entry) matches(d *events.Decision, subject string, body []byte) bool {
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
	line, _ := journal.Stored{Decision: d, Chain: e.chain, Rules: e.rules}.MarshalJSON() // facts always marshal
	return line
}

// stored decodes the decision, and also returns its subject and body as the stream stores them.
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
