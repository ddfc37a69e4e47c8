package schema

import (
	"reflect"

	"github.com/allot/allot/events"
)

// choices has the values of the string types that have a fixed set.
var choices = map[string][]any{
	"Calculator":    {"dominant", "memory"},
	"Placement":     {"spread", "pack", "defrag"},
	"Ordering":      {"fifo", "fair", "strict", "short"},
	"QueueState":    {"running", "stopped"},
	"Mode":          {"none", "cordon", "drain", "remove"},
	"Verdict":       {"never_fits", "limit", "preempting", "delayed", "no_room", "queued"},
	"Check":         {"partition", "dedicated", "constraint", "maintenance", "spread", "insufficient", "reserved", "locality", "borrow_wait"},
	"LimitCode":     {"queue_max", "user_limit", "app_limit", "strict_order", "grant_rate", "gang"},
	"Outcome":       {"cancelled", "timed_out", "failed", "lost", "preempted", "completed"},
	"StopReason":    {"preemption", "drain", "max_run"},
	"ReleaseReason": {"completed", "released", "cancelled", "preempted", "lost"},
}

const (
	name    = `[A-Za-z0-9._@:-]{1,253}`
	decimal = `\s*\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*`
)

// special describes the types that have a form of their own on the wire, and returns nil for the rest.
func (b builder) special(t reflect.Type) *node {
	if values, fixed := choices[t.Name()]; fixed {
		return &node{Type: []string{"string"}, Enum: values}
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
		return numberOrText(`^(` + decimal + `|\+?([\d. ]+(ns|us|µs|ms|s|m|h|d) *)+)$`)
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
		fallthrough
	case reflect.TypeFor[events.Update]():
		keys["count"].Minimum, keys["count"].Maximum = new(0), new(events.MaxCount)
	case reflect.TypeFor[events.Maintenance]():
		keys["node"].Pattern = `^` + name + `$`
	case reflect.TypeFor[events.Command]():
		keys["argv"].MinItems = 1
	case reflect.TypeFor[events.Constraint]():
		for _, key := range []string{"in", "not_in", "limit"} {
			n.AnyOf = append(n.AnyOf, &node{Required: []string{key}})
		}
	}
}
