package fix

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

// severity orders the kinds of change, the least drastic first.
type severity int

const (
	askForLess severity = iota
	shortenRun
	dropConstraint
	raisePriority
	raiseMaxRunning
	goElsewhere
	endMaintenance
	// Preemption gives a queue what the config already promises it, whereas a limit was set on purpose.
	enablePreemption
	raiseLimit
	wait
	// The next three override something that was meant to hold the request back.
	dropCondition
	tryFailedNodes
	cancelClosure
	repairNodes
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
	edits                []func(*events.Request)
	priority, maxRunning *int
	unblocks             bool
	settings             []setting
	preempts             bool // it turns preemption on
	// reopenings are an operator's inputs. Repaired, returned and added are nodes' heartbeats.
	reopenings                []events.Body
	repaired, returned, added []input
}

func (d draft) with(k *knob, level int) draft {
	d.edits, d.settings, d.reopenings = slices.Clip(d.edits), slices.Clip(d.settings), slices.Clip(d.reopenings)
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
	owner := s.why.Request.User()
	operator := cmp.Or(s.asker.Name, owner)
	var inputs []input
	switch {
	case len(d.edits) > 0:
		for _, body := range s.resubmission.inputs(d, s.asker.Name == owner) {
			inputs = append(inputs, input{owner, body})
		}
	case d.priority != nil || d.maxRunning != nil || d.unblocks:
		inputs = []input{{owner, &events.Update{Request: s.why.Request, Priority: d.priority, MaxRunning: d.maxRunning, Unblock: d.unblocks}}}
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
	for _, body := range d.reopenings {
		inputs = append(inputs, input{operator, body})
	}
	return slices.Concat(inputs, d.repaired, d.returned, d.added)
}

// requestOf returns the request that a draft should start: the original or its replacement.
func (s *search) requestOf(d *draft) events.RequestID {
	if len(d.edits) > 0 {
		return s.resubmission.newIDs[s.why.Request]
	}
	return s.why.Request
}
