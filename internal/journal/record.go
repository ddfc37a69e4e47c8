package journal

import (
	"encoding/hex"
	"errors"
	"strconv"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/chain"
)

// Record is a message of either log, whoever put it there.
type Record struct {
	events.Message
	// Chain and Rules are the headers of a decision, and empty if there are none.
	Chain, Rules string
	// MidBatch is true for each message of an atomic batch but the last.
	MidBatch bool
}

// Stored is a decision as the log holds it.
type Stored struct {
	Decision events.Decision
	Chain    chain.Hash
	Rules    int
	// Seq is its sequence in the stream: its n, plus the foreign messages before it.
	Seq uint64
}

// MarshalJSON writes the decision with two more keys at its end, chain and rules.
func (s Stored) MarshalJSON() ([]byte, error) {
	if upgraded, ok := s.Decision.Fact.(*events.Upgraded); ok && upgraded.Rules == s.Rules {
		s.Decision.Fact = &events.Upgraded{} // the fact has a rules key too, which must not appear twice
	}
	object, err := s.Decision.MarshalJSON()
	if err != nil {
		return nil, err
	}
	object = hex.AppendEncode(append(object[:len(object)-1], `,"chain":"`...), s.Chain[:])
	return append(strconv.AppendInt(append(object, `","rules":`...), int64(s.Rules), 10), '}'), nil
}

// Seal encodes a decision, and links it to the previous chain value. It returns the record and the new chain value.
func Seal(cluster events.Cluster, d events.Decision, rules int, previous, inputs chain.Hash) (Record, chain.Hash) {
	m := events.Message{Subject: cluster.DecisionSubject(d.Fact.Topic()), Data: d.Encode()}
	value := chain.Decision(previous, inputs, rules, m.Subject, m.Data)
	return Record{Message: m, Chain: value.String(), Rules: strconv.Itoa(rules)}, value
}

// AsDecision decodes the record, or returns false if it does not look like a decision. Only the chain
// can prove that it is one. A decision of a kind that this release does not know has no Fact.
func (r Record) AsDecision() (Stored, bool) {
	value, err := chain.Parse(r.Chain)
	if err != nil {
		return Stored{}, false
	}
	rules, err := strconv.Atoi(r.Rules)
	if err != nil {
		return Stored{}, false
	}
	d, err := events.DecodeDecision(r.Data)
	return Stored{Decision: d, Chain: value, Rules: rules, Seq: r.Seq}, err == nil || errors.Is(err, events.ErrUnknownKind)
}
