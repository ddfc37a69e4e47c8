package events

import (
	"bytes"
	"slices"
	"strings"
)

type valueKind uint8

const (
	nullValue valueKind = iota
	boolValue
	numberValue
	stringValue
	listValue
	mapValue
)

// value is a parsed body, which is the same for JSON and for MessagePack. All later decoding
// starts from a value, so the two encodings give the same decisions and the same error messages.
type value struct {
	kind  valueKind
	key   string  // the key, if the value is an entry of a map
	text  string  // a string; or a number or boolean, as JSON writes it
	items []value // the items of a list, or the entries of a map sorted by key
}

// parseBody reads an input's body.
func parseBody(data []byte, limit int) (value, *Error) {
	if len(data) > limit {
		return value{}, failf(CodeTooLarge, "the body is %d bytes, and the limit is %d", len(data), limit)
	}
	text := bytes.TrimLeft(data, jsonSpace)
	switch {
	case len(text) == 0:
		// An empty body is not {}: the broker's acks can be empty, and a reply subject can direct them to an input's subject.
		return value{}, failf(CodeMalformed, "the body is empty; to send no keys, send {}")
	case text[0] == '{':
		return parseJSON(data)
	case isMsgpackMap(data[0]):
		return parseMsgpack(data)
	}
	return value{}, failf(CodeMalformed, "the body is neither a JSON object nor a MessagePack map")
}

func newMap(items []value) (value, *Error) {
	slices.SortFunc(items, func(a, b value) int { return strings.Compare(a.key, b.key) })
	for i := 1; i < len(items); i++ {
		if items[i].key == items[i-1].key {
			return value{}, failf(CodeMalformed, "the key %s is given twice", quote(items[i].key))
		}
	}
	return value{kind: mapValue, items: items}, nil
}

func tooDeep() *Error { return failf(CodeTooLarge, "the body is nested more than %d deep", maxNesting) }

// stringAt returns the string under a key of a map, or "".
func (v value) stringAt(key string) string {
	for _, item := range v.items {
		if item.key == key && item.kind == stringValue {
			return item.text
		}
	}
	return ""
}

func (v value) expected(what string) *Error {
	got := v.text[:min(len(v.text), maxEchoBytes)]
	switch v.kind {
	case nullValue:
		got = "nothing"
	case stringValue:
		got = quote(v.text)
	case listValue:
		got = "a list"
	case mapValue:
		got = "a map"
	case boolValue, numberValue:
	}
	return invalidf("expected %s, got %s", what, got)
}
