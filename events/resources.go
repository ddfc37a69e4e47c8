package events

import (
	"slices"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
)

// Resources maps the names of resources to amounts. One that is left out is 0.
type Resources map[string]Quantity

// Names returns the names of the resources, sorted.
func (r Resources) Names() []string {
	return r.names(make([]string, 0, 4)) // once inlined, this slice can stay on the caller's stack
}

func (r Resources) names(names []string) []string {
	// Looking up the usual names is quicker than going through a map and sorting.
	for _, name := range [...]string{CPU, Disk, GPU, Memory} {
		if _, has := r[name]; has {
			names = append(names, name)
		}
	}
	if len(names) < len(r) {
		return sortedKeys(r)
	}
	return names
}

// MarshalJSON implements json.Marshaler.
func (r Resources) MarshalJSON() ([]byte, error) {
	out := append(make([]byte, 0, 64), '{')
	for i, name := range r.Names() {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(appendJSONString(out, name), ':'), r[name].Number(name).String()...)
	}
	return append(out, '}'), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *Resources) UnmarshalJSON(data []byte) error { return bindJSON(data, r) }

// EncodeMsgpack implements msgpack.CustomEncoder.
func (r Resources) EncodeMsgpack(enc *msgpack.Encoder) error {
	return encodeEntries(enc, r.Names(), func(name string) error { return r[name].Number(name).EncodeMsgpack(enc) })
}

// DecodeMsgpack implements msgpack.CustomDecoder.
func (r *Resources) DecodeMsgpack(dec *msgpack.Decoder) error { return bindMsgpack(dec, r) }

func (r *Resources) bind(b binder, v value) *Error {
	*r = make(Resources, min(len(v.items), MaxResourceNames))
	return b.eachResource(v, func(name string, amount value) *Error {
		q, err := b.quantity(name, amount)
		if q > 0 || b.config || b.trusted {
			(*r)[name] = q
		}
		return err
	})
}

// eachResource calls bind for each entry of a map that is keyed by resource.
func (b binder) eachResource(v value, bind func(name string, amount value) *Error) *Error {
	if v.kind != mapValue {
		return v.expected("a map such as {cpu: 2, memory: 4Gi}")
	}
	if len(v.items) > MaxResourceNames && !b.trusted {
		return failf(CodeTooLarge, "%d resources are more than the limit of %d", len(v.items), MaxResourceNames)
	}
	var seen []string
	for _, amount := range v.items {
		name := amount.key
		if lower := strings.ToLower(name); b.config && slices.Contains([]string{CPU, Memory, GPU, Disk}, lower) {
			if slices.Contains(seen, lower) {
				return invalidf("%s is given twice", lower).at(amount.key)
			}
			name, seen = lower, append(seen, lower)
		}
		err := checkKeyName(name)
		if err == nil {
			err = bind(name, amount)
		}
		if err != nil {
			return err.at(amount.key)
		}
	}
	return nil
}

func (b binder) quantity(resource string, v value) (Quantity, *Error) {
	if v.kind != numberValue && v.kind != stringValue {
		return 0, v.expected("an amount")
	}
	var n Number
	if n.bind(b, v) == nil && (b.trusted || n.plainlyValid(resource, v.text)) {
		return n.Quantity(resource), nil
	}
	return parseQuantity(resource, v.text)
}

// plainlyValid reports whether n is a whole number within the resource's limits. Such an amount can skip the slow, exact arithmetic.
func (n Number) plainlyValid(resource, text string) bool {
	if strings.ContainsAny(text, ".eE") || n.exceeds(maxQuantity(resource).Number(resource).units) {
		return false
	}
	return !CountsBytes(resource) || n.units >= int64(MiB)
}
