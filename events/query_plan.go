package events

import (
	"cmp"
	"reflect"
	"slices"
)

// planID is the id of a planned request that gives none.
const planID = "planned"

// PlanQuery asks what submitting a request would do, and changes nothing. Its
// parameters are the keys of the request, of which the id may be left out.
type PlanQuery struct {
	Request
	// User defaults to the sender of the query.
	User string `json:"user,omitempty"`
	At   When   `json:"at,omitempty"`
}

// PlanReply answers a [PlanQuery].
type PlanReply struct {
	Moment
	Request RequestID `json:"request"`
	// Rejected is set if the request would be rejected.
	Rejected *Refusal `json:"rejected,omitempty"`
	// Starts counts the allocations that would start at once.
	Starts int `json:"starts"`
	// Decisions are the first decisions that submitting the request would cause.
	Decisions        Decisions `json:"decisions"`
	DecisionsLeftOut int       `json:"decisions_left_out,omitempty"`
	// Why is set if some of the allocations could not start, or if the request would be skipped.
	Why *Why `json:"why,omitempty"`
	// Preempts are the first allocations that would be stopped for the request, if its forecast has a planned preemption.
	Preempts        []Preempting `json:"preempts"`
	PreemptsLeftOut int          `json:"preempts_left_out,omitempty"`
}

// Name implements [Query].
func (*PlanQuery) Name() QueryName { return QueryPlan }

// NewReply implements [Query].
func (*PlanQuery) NewReply() Reply { return new(PlanReply) }

// Planned returns the request, with an id if it has none.
func (q *PlanQuery) Planned() *Request {
	r := q.Request
	r.ID = cmp.Or(r.ID, planID)
	return &r
}

func (q *PlanQuery) check() *Error {
	return cmp.Or(checkOptionalName(q.User).at("user"), q.Planned().check())
}

// bindRequest takes the parameters that are keys of the request, and returns the others.
func (q *PlanQuery) bindRequest(parameters []value) (others []value, err *Error) {
	request, body := reflect.ValueOf(&q.Request).Elem(), value{kind: mapValue}
	for _, p := range parameters {
		if p.key == "user" || p.key == "at" {
			others = append(others, p)
			continue
		}
		// A URL has only text, so there a list, a map, a number or a boolean is written as JSON.
		if i := slices.Index(keysOf(request.Type()), p.key); i >= 0 && p.kind == stringValue && request.Field(i).Kind() != reflect.String {
			if parsed, notJSON := parseJSON([]byte(p.text)); notJSON == nil {
				parsed.key = p.key
				p = parsed
			}
		}
		if p.key == "labels" && p.kind == stringValue {
			p, err = parseLabels(p)
			if err != nil {
				return nil, err.at("labels")
			}
		}
		body.items = append(body.items, p)
	}
	return others, cmp.Or(binder{}.bind(body, request), checkGivenZeros(InputRequest, body))
}
