package fix

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
)

// severity orders the kinds of change, the least drastic first.
type severity int

const (
	askForLess severity = iota
	dropConstraint
	raisePriority
	goElsewhere
	endMaintenance
	raiseLimit
	addNodes
)

// change is one knob's part in a draft.
type change struct {
	knob     string
	severity severity
	text     string
}

// draft is some changes that might make a fix. Its slices are shared with other drafts, and never changed.
type draft struct {
	changes []change

	// edits make the request that is submitted in place of the original.
	edits    []func(*events.Request)
	priority *int
	settings []setting
	reopened []string
	added    []input
}

func (d draft) with(k *knob, level int) draft {
	d.edits, d.settings = slices.Clip(d.edits), slices.Clip(d.settings)
	text := k.set(&d, level)
	d.changes = append(slices.Clip(d.changes), change{k.name, k.severity, text})
	return d
}

func (d *draft) edit(edit func(*events.Request)) { d.edits = append(d.edits, edit) }

func (d *draft) has(knob string) bool {
	return slices.ContainsFunc(d.changes, func(c change) bool { return c.knob == knob })
}

func (d *draft) severity() severity {
	return slices.MaxFunc(d.changes, func(a, b change) int { return cmp.Compare(a.severity, b.severity) }).severity
}

// input is one that a fix sends.
type input struct {
	sender string
	body   events.Body
}

func (s *search) subject(in input) string {
	return s.asker.Cluster.InputSubject(in.body.Kind(), in.sender)
}

// inputs returns what a draft sends. The request changes first, so that it is waiting when room is made.
func (s *search) inputs(d *draft) []input {
	owner := s.original.Request.User()
	operator := cmp.Or(s.asker.Name, owner)
	var inputs []input
	switch {
	case len(d.edits) > 0:
		inputs = []input{{owner, s.withdrawal()}, {owner, s.resubmission(d)}}
	case d.priority != nil:
		inputs = []input{{owner, &events.Update{Request: s.original.Request, Priority: d.priority}}}
	}
	if len(d.settings) > 0 {
		config := *withSettings(s.state.Config(), d.settings)
		config.Replaces = s.state.Config().Version() // so that it undoes no change made since
		inputs = append(inputs, input{operator, &config})
	}
	for _, node := range d.reopened {
		inputs = append(inputs, input{operator, &events.Maintenance{Node: node, Mode: events.ModeNone}})
	}
	return append(inputs, d.added...)
}

// withdrawal drops what waits of the request, and leaves alone what runs.
func (s *search) withdrawal() events.Body {
	if s.why.Running > 0 {
		return &events.Update{Request: s.original.Request, Count: new(s.original.Count - s.why.Pending)}
	}
	return &events.Cancel{Request: s.original.Request}
}

func (s *search) resubmission(d *draft) *events.Request {
	o := &s.original
	r := &events.Request{
		ID: s.replacement, Resources: o.Resources, Count: s.why.Pending, Queue: o.Queue, App: o.App,
		Priority: *cmp.Or(d.priority, &o.Priority), Partition: o.Partition, Constraints: o.Constraints, Prefer: o.Prefer,
		Gang: o.Gang, Estimate: o.Estimate, MaxWait: o.MaxWait,
	}
	if !o.Requeue {
		r.Requeue = new(false)
	}
	if s.asker.Name == o.Request.User() {
		r.Payload = o.Payload
	}
	for _, edit := range d.edits {
		edit(r)
	}
	return r
}

// requestOf returns the request that a draft is to start.
func (s *search) requestOf(d *draft) events.RequestID {
	if len(d.edits) > 0 {
		return events.NewRequestID(s.original.Request.User(), s.replacement)
	}
	return s.original.Request
}

// unusedID returns an id for the request's replacement: web-2 for web, if that is free.
func unusedID(state *allocator.Allocator, id events.RequestID) string {
	const longestStem = 240 // which leaves room for the number
	_, stem, _ := strings.Cut(string(id), "/")
	for n := 2; ; n++ {
		name := stem[:min(len(stem), longestStem)] + "-" + strconv.Itoa(n)
		if _, _, taken := state.Request(events.NewRequestID(id.User(), name)); !taken {
			return name
		}
	}
}
