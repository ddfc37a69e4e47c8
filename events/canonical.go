package events

// The bounds of the canonical form. Stored hashes depend on them, so they never change, whatever the limits on an input become.
const (
	// MaxCanonicalBytes bounds the form of any body but a config's.
	MaxCanonicalBytes       = 256 << 10
	maxCanonicalConfigBytes = 768 << 10
	maxNesting              = 64
)

// Canonical returns the body as JSON in one fixed form, which is decided
// exactly as the body itself is. It returns false if there is no such form,
// as when the body is malformed.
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
