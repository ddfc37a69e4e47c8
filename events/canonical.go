package events

// The bounds of the canonical form. Stored hashes depend on them, so they stay the same even if the limits on inputs change.
const (
	// MaxCanonicalBytes is the size of the largest body, other than a config, that has a canonical form.
	MaxCanonicalBytes       = 256 << 10
	maxCanonicalConfigBytes = 768 << 10
	maxNesting              = 64
)

// Canonical returns the body as compact JSON with sorted keys, which decodes exactly as the
// body does. It returns false if the body is malformed, too large or nested too deeply.
func (m Message) Canonical() ([]byte, bool) {
	limit := MaxCanonicalBytes
	if m.Header().Kind == InputConfig {
		limit = maxCanonicalConfigBytes
	}
	v, err := parseBody(m.Data, limit)
	if err != nil {
		return nil, false
	}
	canonical := v.appendJSON(make([]byte, 0, 2*len(m.Data)))
	return canonical, len(canonical) <= limit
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

// appendJSONString has its own rule for escapes, because stored hashes depend on the rule
// and encoding/json has changed its own between Go versions.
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
