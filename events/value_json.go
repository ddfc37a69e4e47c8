package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"unicode/utf8"
)

func parseJSON(data []byte) (value, *Error) {
	if !utf8.Valid(data) {
		return value{}, failf(CodeMalformed, "the JSON is not UTF-8")
	}
	if v, ok := parsePlainJSON(data); ok {
		return v, nil
	}
	return parseJSONTokens(data)
}

func parseJSONTokens(data []byte) (value, *Error) {
	p := jsonParser{json.NewDecoder(bytes.NewReader(data))}
	p.UseNumber()
	v, err := p.value(0)
	if err != nil {
		return value{}, err
	}
	end := p.InputOffset()
	if _, err := p.Token(); !errors.Is(err, io.EOF) {
		return value{}, failf(CodeMalformed, "the JSON goes on after its end, at byte %d", end)
	}
	return v, nil
}

type jsonParser struct{ *json.Decoder }

func (p jsonParser) token() (json.Token, *Error) {
	token, err := p.Token()
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, failf(CodeMalformed, "the JSON is cut short")
	case err != nil:
		// The decoder's own words are left out: a decision must not change with the Go version.
		return nil, failf(CodeMalformed, "the JSON is not valid after byte %d", p.InputOffset())
	}
	return token, nil
}

func (p jsonParser) value(depth int) (value, *Error) {
	token, err := p.token()
	switch token := token.(type) {
	case bool:
		return value{kind: boolValue, text: strconv.FormatBool(token)}, nil
	case json.Number:
		return value{kind: numberValue, text: token.String()}, nil
	case string:
		return value{kind: stringValue, text: token}, nil
	case json.Delim:
		return p.container(token == '{', depth+1)
	}
	return value{}, err
}

func (p jsonParser) container(isMap bool, depth int) (value, *Error) {
	if depth > maxNesting {
		return value{}, tooDeep()
	}
	var items []value
	for p.More() {
		var key json.Token
		var err *Error
		if isMap {
			if key, err = p.token(); err != nil {
				return value{}, err
			}
		}
		item, err := p.value(depth)
		if err != nil {
			return value{}, err
		}
		item.key, _ = key.(string)
		items = append(items, item)
	}
	if _, err := p.token(); err != nil {
		return value{}, err
	}
	if isMap {
		return newMap(items)
	}
	return value{kind: listValue, items: items}, nil
}

// appendJSON writes the value in its one canonical form: compact, with sorted keys.
func (v value) appendJSON(out []byte) []byte {
	switch v.kind {
	case nullValue:
		return append(out, "null"...)
	case stringValue:
		return appendJSONString(out, v.text)
	case listValue:
		return append(v.appendItems(append(out, '[')), ']')
	case mapValue:
		return append(v.appendItems(append(out, '{')), '}')
	default:
		return append(out, v.text...)
	}
}

func (v value) appendItems(out []byte) []byte {
	for i, item := range v.items {
		if i > 0 {
			out = append(out, ',')
		}
		if v.kind == mapValue {
			out = append(appendJSONString(out, item.key), ':')
		}
		out = item.appendJSON(out)
	}
	return out
}

// appendJSONString escapes by a rule of our own, because stored hashes depend
// on it, and encoding/json has changed its rule between Go versions.
func appendJSONString(out []byte, text string) []byte {
	const hex = "0123456789abcdef"
	out = append(out, '"')
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ' || c == 0x7f:
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}
