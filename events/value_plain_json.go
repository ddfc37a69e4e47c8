package events

import (
	"bytes"
	"encoding/json"
	"strings"
)

// parsePlainJSON reads the usual body several times faster than the decoder's
// tokens do. It declines one that has an escape, or anything wrong with it.
func parsePlainJSON(data []byte) (value, bool) {
	if bytes.IndexByte(data, '\\') >= 0 || !json.Valid(data) {
		return value{}, false
	}
	unread := plainJSON(data)
	return unread.value(0)
}

// plainJSON is the rest of a text that is known to be valid, so that its commas and colons say nothing.
type plainJSON []byte

func (p *plainJSON) peek() byte {
	for strings.IndexByte(" \t\r\n,:", (*p)[0]) >= 0 {
		*p = (*p)[1:]
	}
	return (*p)[0]
}

func (p *plainJSON) take(length int) []byte {
	taken := (*p)[:length]
	*p = (*p)[length:]
	return taken
}

func (p *plainJSON) value(depth int) (value, bool) {
	first := p.peek()
	switch first {
	case '{', '[':
		p.take(1)
		return p.container(first == '{', depth+1)
	case '"':
		quoted := p.take(bytes.IndexByte((*p)[1:], '"') + 2)
		return value{kind: stringValue, text: string(quoted[1 : len(quoted)-1])}, true
	}
	length := bytes.IndexAny(*p, " \t\r\n,]}")
	if length < 0 {
		length = len(*p)
	}
	switch text := string(p.take(length)); first {
	case 'n':
		return value{}, true
	case 't', 'f':
		return value{kind: boolValue, text: text}, true
	default:
		return value{kind: numberValue, text: text}, true
	}
}

func (p *plainJSON) container(isMap bool, depth int) (value, bool) {
	if depth > maxNesting {
		return value{}, false
	}
	var items []value
	for c := p.peek(); c != '}' && c != ']'; c = p.peek() {
		var key value
		if isMap {
			key, _ = p.value(depth)
		}
		item, ok := p.value(depth)
		if !ok {
			return value{}, false
		}
		item.key = key.text
		items = append(items, item)
	}
	if p.take(1); !isMap {
		return value{kind: listValue, items: items}, true
	}
	v, err := newMap(items)
	return v, err == nil
}
