package events

import (
	"encoding/json"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
)

// Basis is the unit of a [Portion], and its suffix in text.
type Basis string

// The bases of a portion.
const (
	Absolute Basis = ""
	Percent  Basis = "%"
	Weight   Basis = "w"
)

const maxWeight = million

// Portion is how much of one resource a queue is given: 60%, 3w, or an amount
// in the resource's own unit.
type Portion struct {
	Basis  Basis
	Number Number
}

// Share is a queue's capacity or max: one portion of every resource ("60%",
// "3w"), or a portion for each ({cpu: 100, memory: 50%}).
type Share struct {
	All  Portion // if Each is nil
	Each map[string]Portion
}

// Of returns the portion for a resource, or false if the share gives none.
func (s Share) Of(resource string) (Portion, bool) {
	if s.Each == nil {
		return s.All, true
	}
	portion, given := s.Each[resource]
	return portion, given
}

// IsNothing reports whether the share is missing, or is 0 of every resource.
func (s *Share) IsNothing() bool { return s == nil || s.Each == nil && s.All.Number == Number{} }

func (p Portion) String() string { return p.Number.String() + string(p.Basis) }

// wire returns what is written for the portion: a number or a string.
func (p Portion) wire() any {
	if p.Basis == Absolute {
		return p.Number
	}
	return p.String()
}

func (s Share) wire() any {
	if s.Each == nil {
		return s.All.wire()
	}
	each := make(Map[any], len(s.Each))
	for name, portion := range s.Each {
		each[name] = portion.wire()
	}
	return each
}

// MarshalJSON implements json.Marshaler.
func (s Share) MarshalJSON() ([]byte, error) { return json.Marshal(s.wire()) }

// UnmarshalJSON implements json.Unmarshaler.
func (s *Share) UnmarshalJSON(data []byte) error { return bindJSON(data, s) }

// EncodeMsgpack implements msgpack.CustomEncoder.
func (s Share) EncodeMsgpack(enc *msgpack.Encoder) error { return enc.Encode(s.wire()) }

// DecodeMsgpack implements msgpack.CustomDecoder.
func (s *Share) DecodeMsgpack(dec *msgpack.Decoder) error { return bindMsgpack(dec, s) }

func (s *Share) bind(b binder, v value) (err *Error) {
	*s = Share{}
	if v.kind == mapValue {
		s.Each = map[string]Portion{}
		return b.eachResource(v, func(name string, amount value) (err *Error) {
			s.Each[name], err = b.portion(name, amount)
			return err
		})
	}
	basis := basisOf(v)
	switch {
	case v.kind == numberValue && v.text == "0":
		s.All.Basis = Percent // 0 needs no suffix
	case basis != Absolute:
		s.All, err = relativePortion(v.text, basis)
	default:
		err = v.expected("a percentage such as 60%, a weight such as 3w, or amounts such as {cpu: 100}")
	}
	return err
}

func (b binder) portion(resource string, v value) (Portion, *Error) {
	if basis := basisOf(v); basis != Absolute {
		return relativePortion(v.text, basis)
	}
	q, err := b.quantity(resource, v)
	return Portion{Absolute, q.Number(resource)}, err
}

func basisOf(v value) Basis {
	text := strings.ToLower(strings.TrimSpace(v.text))
	for _, basis := range []Basis{Percent, Weight} {
		if v.kind == stringValue && strings.HasSuffix(text, string(basis)) {
			return basis
		}
	}
	return Absolute
}

func relativePortion(text string, basis Basis) (Portion, *Error) {
	text = strings.TrimSpace(text)
	n, err := parseNumber(text[:len(text)-1])
	switch {
	case err != nil:
	case basis == Percent && n.exceeds(100):
		err = invalidf("%s is more than 100%%", quote(text))
	case n.exceeds(maxWeight):
		err = failf(CodeTooLarge, "%s is more than the limit of %dw", quote(text), maxWeight)
	}
	return Portion{basis, n}, err
}
