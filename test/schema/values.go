package schema

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"sync"

	"github.com/allot/allot/events"
)

// enumerated are the string types of events that have a fixed set of values.
var enumerated = []string{
	"Calculator", "Placement", "Ordering", "QueueState", "Mode", "Verdict", "Check", "LimitCode", "Outcome", "StopReason", "ReleaseReason", "EndReason", "Condition",
}

// constants has the string constants of events by type. Reflection cannot list constants, so they are read from the source.
var constants = sync.OnceValue(func() map[string][]any {
	byType, declaration := map[string][]any{}, regexp.MustCompile(`(?m)^\s*\w+\s+(\w+) = "(\w+)"`)
	for _, path := range must(filepath.Glob("../../events/*.go")) {
		for _, match := range declaration.FindAllStringSubmatch(string(must(os.ReadFile(path))), -1) {
			byType[match[1]] = append(byType[match[1]], match[2])
		}
	}
	return byType
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const (
	name    = `[A-Za-z0-9._@:-]{1,253}`
	decimal = `\s*\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*`
	rfc3339 = `\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d([.,]\d+)?(Z|[-+]\d\d:\d\d)`
	// indexRange is one item of an array's indexes.
	indexRange = `\s*\d+( *- *\d+( *: *\d+)?)?\s*`
)

// special describes the types that have a form of their own on the wire, and returns nil for the rest.
func (b builder) special(t reflect.Type) *node {
	if slices.Contains(enumerated, t.Name()) {
		return &node{Type: []string{"string"}, Enum: slices.Clone(constants()[t.Name()])}
	}
	switch t {
	case reflect.TypeFor[events.RequestID]():
		return b.id(`^` + name + `/` + name + `$`)
	case reflect.TypeFor[events.AllocationID]():
		return b.id(`^` + name + `/` + name + `/\d+$`)
	case reflect.TypeFor[events.Number]():
		return b.amount(``)
	case reflect.TypeFor[events.Resources]():
		return &node{Type: []string{"object"}, Others: b.amount(`[A-Za-z]*`)}
	case reflect.TypeFor[events.Duration]():
		return numberOrText(`^(` + decimal + `|\+?([\d. ]+(ns|us|µs|ms|s|m|h|d|w) *)+|\d+(:\d\d?){2}|\d+-\d\d?(:\d\d?){0,2})$`)
	case reflect.TypeFor[events.Time]():
		if !b.output {
			return &node{Type: []string{"integer", "string"}, Pattern: `^` + rfc3339 + `$`}
		}
	case reflect.TypeFor[events.Share]():
		n := numberOrText(`^` + decimal + `[%wW]\s*$`)
		n.Type, n.Maximum, n.Others = append(n.Type, "object"), new(0), numberOrText(`^`+decimal+`[A-Za-z%]*\s*$`)
		return n
	}
	return nil
}

// id describes an id. It has no pattern in a decision, because a rejection may repeat an invalid id.
func (b builder) id(pattern string) *node {
	if b.output {
		return typed("string")
	}
	return &node{Type: []string{"string"}, Pattern: pattern}
}

func (b builder) amount(unit string) *node {
	if b.output {
		return typed("number")
	}
	return numberOrText(`^` + decimal + unit + `\s*$`)
}

func numberOrText(pattern string) *node {
	return &node{Type: []string{"number", "string"}, Minimum: new(0), Pattern: pattern}
}

// narrow adds the checks of an input that its Go types do not show.
func narrow(t reflect.Type, n *node) {
	keys := n.Properties
	switch t {
	case reflect.TypeFor[events.Request]():
		keys["id"].Pattern = `^` + name + `$`
		keys["resources"].MinProperties = 1
		keys["indexes"].Pattern = `^(` + indexRange + `(,` + indexRange + `)*)?$`
		keys["retries"].Minimum, keys["retries"].Maximum = new(0), new(events.MaxRetries)
		fallthrough
	case reflect.TypeFor[events.Update]():
		keys["count"].Minimum, keys["count"].Maximum = new(0), new(events.MaxCount)
		keys["max_running"].Minimum, keys["max_running"].Maximum = new(0), new(events.MaxCount)
	case reflect.TypeFor[events.Dependency]():
		keys["request"].Pattern = `^(` + name + `/)?` + name + `$`
	case reflect.TypeFor[events.Booking]():
		keys["id"].Pattern = `^` + name + `$`
		n.AnyOf = []*node{{Required: []string{"nodes", "users", "until"}}, {Required: []string{"cancel"}}}
	case reflect.TypeFor[events.Maintenance]():
		keys["node"].Pattern = `^` + name + `$`
	case reflect.TypeFor[events.Command]():
		keys["argv"].MinItems = 1
	case reflect.TypeFor[events.Constraint]():
		for _, key := range []string{"in", "not_in", "limit", "same", "exists"} {
			n.AnyOf = append(n.AnyOf, &node{Required: []string{key}})
		}
	}
}
