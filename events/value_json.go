package events

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const jsonSpace = " \t\r\n"

// jsonParser builds a value from the tokens of a JSON text.
type jsonParser struct {
	data   []byte
	unread bytes.Buffer
	dec    jsontext.Decoder
}

var jsonParsers = sync.Pool{New: func() any { return new(jsonParser) }}

func parseJSON(data []byte) (value, *Error) {
	if !utf8.Valid(data) {
		return value{}, failf(CodeMalformed, "the JSON is not UTF-8")
	}
	p := jsonParsers.Get().(*jsonParser)
	defer jsonParsers.Put(p)
	p.data, p.unread = data, *bytes.NewBuffer(data)
	// newMap reports duplicate keys. The only invalid UTF-8 that is left is an escaped lone surrogate, which reads as U+FFFD.
	p.dec.Reset(&p.unread, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	v, err := p.value(0)
	if err == nil && len(p.rest()) > 0 {
		return value{}, failf(CodeMalformed, "the JSON goes on after its end, at byte %d", p.dec.InputOffset())
	}
	return v, err
}

// rest returns what follows the last good token, without leading white space.
func (p *jsonParser) rest() []byte { return bytes.TrimLeft(p.data[p.dec.InputOffset():], jsonSpace) }

func (p *jsonParser) value(depth int) (value, *Error) {
	token, err := p.dec.ReadToken()
	if err != nil {
		return value{}, p.syntaxError(err)
	}
	switch kind := token.Kind(); kind {
	case '{', '[':
		return p.container(kind == '{', depth+1)
	case '"':
		return value{kind: stringValue, text: token.String()}, nil
	case '0':
		return value{kind: numberValue, text: token.String()}, nil
	case 't', 'f':
		return value{kind: boolValue, text: token.String()}, nil
	default:
		return value{}, nil
	}
}

func (p *jsonParser) container(isMap bool, depth int) (value, *Error) {
	if depth > maxNesting {
		return value{}, tooDeep()
	}
	var items []value
	for next := p.dec.PeekKind(); next != '}' && next != ']'; next = p.dec.PeekKind() {
		var key value
		var err *Error
		if isMap {
			key, err = p.value(depth) // the tokenizer allows only a string here
			if err != nil {
				return value{}, err
			}
		}
		item, err := p.value(depth)
		if err != nil {
			return value{}, err
		}
		item.key = key.text
		items = append(items, item)
	}
	if _, err := p.dec.ReadToken(); err != nil {
		return value{}, p.syntaxError(err)
	}
	if isMap {
		return newMap(items)
	}
	return value{kind: listValue, items: items}, nil
}

// syntaxError says where the first bad token starts, or that the text ends too soon. The message is
// hashed into the chain, so it uses neither the words nor the offset of the tokenizer's error.
func (p *jsonParser) syntaxError(err error) *Error {
	within, tokens := p.dec.StackIndex(p.dec.StackDepth())
	rest, keyIsDue := p.rest(), within == '{' && tokens%2 == 0
	if tokens > 0 {
		separator := ","
		if within == '{' && !keyIsDue {
			separator = ":"
		}
		rest = bytes.TrimLeft(bytes.TrimPrefix(rest, []byte(separator)), jsonSpace)
	}
	// A partial token counts as cut short only if the whole token would be allowed there.
	if len(rest) == 0 || errors.Is(err, io.ErrUnexpectedEOF) && (!keyIsDue || rest[0] == '"') {
		return failf(CodeMalformed, "the JSON is cut short")
	}
	return failf(CodeMalformed, "the JSON is not valid after byte %d", len(p.data)-len(rest))
}
