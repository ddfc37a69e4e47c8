// Package topic matches the topics of decisions, and extracts the requests, users and nodes that a decision mentions.
package topic

import "strings"

// Pattern is the leading tokens of the topics that a query asks for. Any may be "*".
type Pattern []string

// Parse splits a topic that has already been validated. The empty topic covers every decision.
func Parse(text string) Pattern {
	if text == "" {
		return nil
	}
	// A pattern also covers every topic below it, so a final > only has to match one token.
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

// Filter returns the narrowest single NATS filter that matches every topic that the pattern covers.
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
