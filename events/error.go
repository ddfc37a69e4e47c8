package events

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Code says why an input was rejected. Later releases may add codes.
type Code string

// The codes of a [Rejected] decision.
const (
	CodeMalformed   Code = "malformed"   // not a MessagePack or JSON map
	CodeUnknownKey  Code = "unknown_key" // a key that the input does not have
	CodeInvalid     Code = "invalid"     // a value that is missing or makes no sense
	CodeTooLarge    Code = "too_large"   // past a stated limit
	CodeBadSubject  Code = "bad_subject" // no such input, or no valid sender
	CodeUnsupported Code = "unsupported" // something that this release does not do
	CodeNotFound    Code = "not_found"   // no such request, allocation, node or queue
	CodeForbidden   Code = "forbidden"   // the sender may not do that
	CodeConflict    Code = "conflict"    // contradicts the state of the cluster
	CodeQueueLimit  Code = "queue_limit" // a queue's rules refuse it
	CodeStale       Code = "stale"       // the config that it replaces is no longer in force
	CodeTooFast     Code = "too_fast"    // it would release more allocations than the grant rate now allows
)

// Error says what is wrong with an input or a query, and where.
type Error struct {
	Code Code
	// Path leads to the value at fault. A list index is written "[2]".
	Path    []string
	Message string
	// Request is the request that the input was about, if that could be read.
	Request RequestID
}

func (e *Error) Error() string {
	var place strings.Builder
	for i, step := range e.Path {
		if i > 0 && !strings.HasPrefix(step, "[") {
			place.WriteByte('.')
		}
		quoted := quote(step)
		place.WriteString(quoted[1 : len(quoted)-1])
	}
	if place.Len() == 0 {
		return e.Message
	}
	return place.String() + ": " + e.Message
}

func failf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func invalidf(format string, args ...any) *Error { return failf(CodeInvalid, format, args...) }

// at prepends keys to the error's path. It returns nil for a nil error.
func (e *Error) at(keys ...string) *Error {
	if e != nil {
		e.Path = append(append([]string(nil), keys...), e.Path...)
	}
	return e
}

// orNil keeps a nil *Error from becoming a non-nil error.
func (e *Error) orNil() error {
	if e == nil {
		return nil
	}
	return e
}

func index(i int) string { return "[" + strconv.Itoa(i) + "]" }

// quote makes a sender's text safe to show: truncated, and with only printable ASCII.
func quote(text string) string {
	if len(text) > maxEchoBytes {
		text = text[:maxEchoBytes] + "..."
	}
	return strconv.QuoteToASCII(text)
}

// suggest names the choice that was probably meant, or else lists them all.
func suggest(got string, choices []string) string {
	got = strings.ToLower(got[:min(len(got), maxEchoBytes)])
	best, bestDistance := "", max(2, len(got)/3)+1
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(got, choice); d < bestDistance && d < len(choice) {
			best, bestDistance = choice, d
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "expected one of " + strings.Join(choices, ", ")
}
