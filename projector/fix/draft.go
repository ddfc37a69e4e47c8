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
	// Preemption gives a queue what the config already promises it, whereas a limit was set on purpose.
	enablePreemption
	raiseLimit
	wait
	addNodes
)

// change describes how a draft has set one knob.
type change struct {
	knob     string
	severity severity
	text     string
}

// draft is a set of changes that may turn out to be a fix. Drafts share their slices, so never modify one in place.
type draft struct {
	changes []change

	// edits, if there are any, turn the original request into a replacement.
	edits    []func(*events.Request)
	priority *int
	settings []setting
	preempts bool // it turns preemption on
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

// rank orders fixes: those that keep the request come before those that cancel it, and then the least drastic first.
func (d *draft) rank() int {
	if len(d.edits) > 0 {
		return int(addNodes + 1 + d.severity())
	}
	return int(d.severity())
}

// input is an input that a fix sends, with its sender.
type input struct {
	sender string
	body   events.Body
}

func (s *search) subject(in input) string {
	return s.asker.Cluster.InputSubject(in.body.Kind(), in.sender)
}

// inputs returns what a draft sends. Changes to the request come first, so that it is already waiting when the others make room.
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
	if len(d.settings) > 0 || d.preempts {
		changed, _ := applySettings(s.state.Config(), d.settings)
		config := *changed
		if d.preempts {
			config.Preemption = new(*config.Preemption)
			config.Preemption.Enabled = true
		}
		config.Replaces = s.state.Config().Version() // rejected if the config has changed since
		inputs = append(inputs, input{operator, &config})
	}
	for _, node := range d.reopened {
		inputs = append(inputs, input{operator, &events.Maintenance{Node: node, Mode: events.ModeNone}})
	}
	return append(inputs, d.added...)
}

// withdrawal returns the input that drops the request's waiting allocations, and leaves its running ones alone.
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

// requestOf returns the request that a draft should start: the original or its replacement.
func (s *search) requestOf(d *draft) events.RequestID {
	if len(d.edits) > 0 {
		return events.NewRequestID(s.original.Request.User(), s.replacement)
	}
	return s.original.Request
}

// unusedID returns an id for the request's replacement: web-2 for web, if that is free.
func unusedID(state *allocator.Allocator, id events.RequestID) string {
	const longestStem = 240 // so that the id with its suffix is not too long
	_, stem, _ := strings.Cut(string(id), "/")
	for n := 2; ; n++ {
		name := stem[:min(len(stem), longestStem)] + "-" + strconv.Itoa(n)
		if _, _, taken := state.Request(events.NewRequestID(id.User(), name)); !taken {
			return name
		}
	}
}
