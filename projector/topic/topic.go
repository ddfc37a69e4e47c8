// Package topic matches the topics of decisions, and says what each one names.
package topic

import "strings"

// Pattern is the leading tokens of the topics that a query asks for. Any may be "*".
type Pattern []string

// Parse reads a topic that has been checked. The empty one covers all.
func Parse(text string) Pattern {
	if text == "" {
		return nil
	}
	// Whatever lies under a topic is taken in anyway, so a final > need only match one token.
	return strings.Split(strings.ReplaceAll(text, ">", "*"), ".")
}

// Covers reports whether a decision's topic is among those asked for.
func (t Pattern) Covers(name string) bool {
	for _, want := range t {
		token, rest, _ := strings.Cut(name, ".")
		if token == "" || want != "*" && want != token {
			return false
		}
		name = rest
	}
	return true
}

// Filter returns one NATS filter that passes all that the topic covers, and as little else as one can.
func (t Pattern) Filter() string {
	if len(t) == 0 || t[0] == "*" {
		return ">"
	}
	whole := 2
	switch t[0] {
	case "cluster":
		whole = 1
	case "allocation":
		whole = 3
	}
	if len(t) < whole {
		return strings.Join(t, ".") + ".>"
	}
	return strings.Join(t, ".")
}
