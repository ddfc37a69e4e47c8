package fix

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

func (s *search) toFix(r *result) events.Fix {
	changes := slices.Clone(r.draft.changes)
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.severity, b.severity) })
	texts := make([]string, len(changes))
	for i, c := range changes {
		texts[i] = c.text
	}
	fix := events.Fix{Text: strings.Join(texts, ", and "), Request: r.request, Starts: r.starts, Commands: []string{}}
	if r.victims > 0 && r.draft.preempts {
		fix.ExpectedStart, fix.Preempts = r.startsAt, r.victims
		fix.Text += describePreemption(r, s.state.Position().Time)
	}
	if r.starts < s.why.Pending {
		fix.Text += fmt.Sprintf(" (starts %d of %d)", r.starts, s.why.Pending)
	}
	if reasons := append(whySoMuch(r, &s.why), s.consequences(r)...); len(reasons) > 0 {
		fix.Text += "; " + strings.Join(reasons, ", and ")
	}
	fix.PayloadWithheld = len(r.draft.edits) > 0 && s.resubmission.hasPayload() && s.asker.Name != r.request.User()
	typeable := true
	for _, in := range s.inputs(&r.draft) {
		body, _ := json.Marshal(in.body) // an input always marshals
		fix.Inputs = append(fix.Inputs, events.FixInput{Subject: s.subject(in), Body: body})
		commands := s.commands(in, &r.draft)
		if commands == nil {
			commands = []string{text.Shell("nats", "pub", s.subject(in), string(body))}
		}
		fix.Commands, typeable = append(fix.Commands, commands...), typeable && !slices.ContainsFunc(commands, hasControlCode)
	}
	if fix.PayloadWithheld { // the commands would resubmit it without its payload
		fix.Commands = s.allot(input{sender: r.request.User()}, []string{"why", "--fix"}, string(s.why.Request))
	} else if !typeable {
		fix.Commands = []string{}
	}
	return fix
}

func (s *search) consequences(r *result) []string {
	if len(r.draft.edits) == 0 {
		return nil
	}
	return s.resubmission.consequences(r.skipped)
}

// commands returns the allot commands that send an input, or nil if none can.
func (s *search) commands(in input, d *draft) []string {
	switch body := in.body.(type) {
	case *events.Cancel:
		return s.allot(in, []string{"cancel"}, string(body.Request))
	case *events.Update:
		return s.allot(in, append([]string{"update"}, updateFlags(body)...), string(body.Request))
	case *events.Request:
		if flags, ok := submitFlags(body); ok {
			return s.allot(in, append([]string{"submit"}, flags...))
		}
	case *events.Heartbeat:
		if slices.Contains(d.repaired, in) {
			return []string{"# only " + in.sender + " itself can clear this, with a heartbeat that no longer says unhealthy"}
		}
		if slices.Contains(d.returned, in) {
			return []string{"# start the agent on " + in.sender + " again or, if it still runs, restore its connection"}
		}
		if flags, ok := agentFlags(in.sender, body); ok {
			in.sender = s.asker.Name // the node's name is among the flags
			return []string{s.allot(in, append([]string{"agent"}, flags...))[0] + "   # on the new machine"}
		}
	case *events.Maintenance:
		return s.allot(in, append([]string{"maintenance"}, maintenanceFlags(body)...), body.Node, string(body.Mode))
	case *events.Booking:
		return s.allot(in, []string{"book", "--cancel"}, body.ID)
	case *events.Config:
		// One command sets all the keys, so that they take effect in one step, as they did in the trial.
		_, values := applySettings(s.state.Config(), d.settings)
		var operands []string
		for i, setting := range d.settings {
			operands = append(operands, setting.queue+"."+setting.key+"="+values[i])
		}
		if d.preempts {
			operands = append(operands, "preemption.enabled=true")
		}
		return s.allot(in, []string{"config", "set"}, operands...)
	}
	return nil
}

func (s *search) allot(in input, command []string, operands ...string) []string {
	var context []string
	if in.sender != s.asker.Name {
		context = append(context, "--user", in.sender)
	}
	if s.asker.Cluster != events.DefaultCluster {
		context = append(context, "--cluster", string(s.asker.Cluster))
	}
	if slices.ContainsFunc(operands, func(operand string) bool { return strings.HasPrefix(operand, "-") }) {
		return []string{text.Shell(slices.Concat([]string{"allot"}, command, context, []string{"--"}, operands)...)}
	}
	verbs := len(command)
	if flag := slices.IndexFunc(command, func(word string) bool { return strings.HasPrefix(word, "--") }); flag >= 0 {
		verbs = flag
	}
	return []string{text.Shell(slices.Concat([]string{"allot"}, command[:verbs], operands, command[verbs:], context)...)}
}

// plainValue matches a value that survives unchanged in a flag's comma-separated list.
var plainValue = regexp.MustCompile(`^[\w./@:*+-]+$`)

func hasControlCode(text string) bool {
	return strings.ContainsFunc(text, func(c rune) bool { return !strconv.IsPrint(c) })
}
