package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/vmihailenco/msgpack/v5"
)

// Headers on each stored decision.
const (
	// ChainHeader is a hash, in hex, of this decision and all that came before it.
	ChainHeader = "Allot-Chain"
	// RulesHeader is the version of the scheduling rules that made the decision.
	RulesHeader = "Allot-Rules"
)

// ErrUnknownKind marks a decision of a kind that only a later release knows.
var ErrUnknownKind = errors.New("unknown kind of decision")

// Decision is a fact about the cluster, with its position in the log. On the wire it is one
// flat map: the keys of the fact, and n, cause, time, kind and last.
type Decision struct {
	// N counts decisions from 1, without gaps.
	N uint64
	// Cause is the sequence number of the input that led to the decision.
	Cause uint64
	Time  Time
	// Last marks the final decision of a step, which is one input with all its decisions.
	Last bool
	Fact Fact
}

type decisionHeader struct {
	N     uint64 `json:"n"`
	Cause uint64 `json:"cause"`
	Time  Time   `json:"time"`
	Kind  Kind   `json:"kind"`
	Last  bool   `json:"last,omitempty"`
}

func (d Decision) header() decisionHeader {
	return decisionHeader{d.N, d.Cause, d.Time, d.Fact.Kind(), d.Last}
}

// Encode writes the decision as MessagePack. Equal decisions have equal bytes.
func (d Decision) Encode() []byte {
	headerKeys, header := splitMap(encode(d.header()))
	factKeys, fact := splitMap(encode(d.Fact))
	out := bytes.NewBuffer(make([]byte, 0, 3+len(header)+len(fact)))
	_ = msgpack.NewEncoder(out).EncodeMapLen(headerKeys + factKeys) // a buffer cannot fail
	return append(append(out.Bytes(), header...), fact...)
}

// WithoutPayload returns the decision with any payload removed. It does not modify the original's fact.
func (d Decision) WithoutPayload() Decision {
	switch fact := d.Fact.(type) {
	case *Accepted:
		if fact.Payload != "" {
			bare := *fact
			bare.Payload, d.Fact = "", &bare
		}
	case *Allocated:
		if fact.Payload != "" {
			bare := *fact
			bare.Payload, d.Fact = "", &bare
		}
	}
	return d
}

// ForOthers returns the decision as users other than its owner may see it. It removes any payload,
// and then the request's digest too, because the digest would confirm a guess at the payload.
func (d Decision) ForOthers() Decision {
	bare := d.WithoutPayload()
	if fact, ok := d.Fact.(*Accepted); ok && fact.Payload != "" {
		bare.Fact.(*Accepted).Digest = ""
	}
	return bare
}

// splitMap splits an encoded map into its number of keys and the bytes of its entries.
func splitMap(data []byte) (int, []byte) {
	unread := bytes.NewReader(data)
	dec := msgpack.GetDecoder()
	defer msgpack.PutDecoder(dec)
	dec.Reset(unread)
	keys, _ := dec.DecodeMapLen()
	return keys, data[len(data)-unread.Len():]
}

// DecodeDecision reads a decision from MessagePack. For an unknown kind, it returns the
// decision with a nil Fact, and an error that wraps [ErrUnknownKind].
func DecodeDecision(data []byte) (Decision, error) {
	if len(data) == 0 || !isMsgpackMap(data[0]) {
		return Decision{}, errors.New("not a decision: not a MessagePack map")
	}
	// The bytes may come from anyone, and the library allocates whatever length they declare.
	if !wellFormedMsgpack(data, maxNesting+1) {
		return Decision{}, errors.New("not a decision: the MessagePack is malformed")
	}
	return decodeDecision(data, decodeLeniently)
}

func decodeDecision(data []byte, unmarshal func([]byte, any) error) (Decision, error) {
	var h decisionHeader
	if err := unmarshal(data, &h); err != nil {
		return Decision{}, fmt.Errorf("not a decision: %w", err)
	}
	if h.N == 0 || h.Kind == "" {
		return Decision{}, errors.New("not a decision: it lacks n or kind")
	}
	d := Decision{N: h.N, Cause: h.Cause, Time: h.Time, Last: h.Last}
	if newFact[h.Kind] == nil {
		return d, fmt.Errorf("decision %d: %w %s", h.N, ErrUnknownKind, quote(string(h.Kind)))
	}
	d.Fact = newFact[h.Kind]()
	if err := unmarshal(data, d.Fact); err != nil {
		return Decision{}, fmt.Errorf("decision %d: %w", h.N, err)
	}
	return d, nil
}

// MarshalJSON implements json.Marshaler.
func (d Decision) MarshalJSON() ([]byte, error) {
	header, err := json.Marshal(d.header())
	if err != nil {
		return nil, err
	}
	fact, err := json.Marshal(d.Fact)
	if err != nil || string(fact) == "{}" {
		return header, err
	}
	return append(append(header[:len(header)-1], ','), fact[1:]...), nil
}

// UnmarshalJSON implements json.Unmarshaler. It fails as [DecodeDecision] does.
func (d *Decision) UnmarshalJSON(data []byte) (err error) {
	*d, err = decodeDecision(data, json.Unmarshal)
	return err
}
