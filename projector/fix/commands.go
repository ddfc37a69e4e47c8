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
	"github.com/allot/allot/projector/fix/guard"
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
	inputs := s.inputs(&r.draft)
	guards := s.guardsOf(inputs, &r.draft)
	for i, in := range inputs {
		body, _ := json.Marshal(in.body) // an input always marshals
		fix.Inputs = append(fix.Inputs, events.FixInput{Subject: s.subject(in), Body: body})
		command := s.command(in, &r.draft, guards[i])
		fix.Commands, typeable = append(fix.Commands, command), typeable && command != "" && !hasControlCode(command)
	}
	if fix.PayloadWithheld { // the commands would resubmit it without its payload
		fix.Commands = []string{s.allot(r.request.User(), []string{"why", "--fix"}, string(s.why.Request))}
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

// command returns the allot command that sends an input, or "" if none can.
func (s *search) command(in input, d *draft, guards []guard.Guard) string {
	// Only a request's own inputs need its owner's name. An operator's are sent by whoever types them, with their own login.
	user := s.asker.Name
	if in.isAboutRequest() {
		user = in.sender
	}
	allot := func(command []string, operands ...string) string {
		if len(guards) > 0 {
			command = append(command, "--"+guard.Flag, guard.Format(guards))
		}
		return s.allot(user, command, operands...)
	}
	switch body := in.body.(type) {
	case *events.Cancel:
		return allot([]string{"cancel"}, string(body.Request))
	case *events.Update:
		return allot(append([]string{"update"}, updateFlags(body)...), string(body.Request))
	case *events.Request:
		if flags, ok := submitFlags(body); ok {
			return allot(append([]string{"submit"}, flags...))
		}
	case *events.Heartbeat:
		if slices.Contains(d.repaired, in) {
			return "# only " + in.sender + " itself can clear this, with a heartbeat that no longer says unhealthy"
		}
		if slices.Contains(d.returned, in) {
			return "# start the agent on " + in.sender + " again or, if it still runs, restore its connection"
		}
		if flags, ok := agentFlags(in.sender, body); ok {
			return allot(append([]string{"agent"}, flags...)) + text.OnNewMachine
		}
	case *events.Maintenance:
		return allot(append([]string{"maintenance"}, maintenanceFlags(body)...), body.Node, string(body.Mode))
	case *events.Booking:
		return allot([]string{"book", "--cancel"}, body.ID)
	case *events.Config:
		return allot([]string{"config", "set"}, s.assignments(d)...)
	}
	return ""
}

// assignments returns the operands of 'config set'. One command sets all the keys, so that they take effect in one step, as they did in the trial.
func (s *search) assignments(d *draft) (operands []string) {
	_, values := applySettings(s.state.Config(), d.settings)
	for i, setting := range d.settings {
		operands = append(operands, setting.queue+"."+setting.key+"="+values[i])
	}
	if d.preempts {
		operands = append(operands, "preemption.enabled=true")
	}
	return operands
}

func (s *search) allot(user string, command []string, operands ...string) string {
	var context []string
	if user != s.asker.Name {
		context = append(context, "--user", user)
	}
	if s.asker.Cluster != events.DefaultCluster {
		context = append(context, "--cluster", string(s.asker.Cluster))
	}
	if slices.ContainsFunc(operands, func(operand string) bool { return strings.HasPrefix(operand, "-") }) {
		return text.Shell(slices.Concat([]string{"allot"}, command, context, []string{"--"}, operands)...)
	}
	verbs := len(command)
	if flag := slices.IndexFunc(command, func(word string) bool { return strings.HasPrefix(word, "--") }); flag >= 0 {
		verbs = flag
	}
	return text.Shell(slices.Concat([]string{"allot"}, command[:verbs], operands, command[verbs:], context)...)
}

// plainValue matches a value that survives unchanged in a flag's comma-separated list.
var plainValue = regexp.MustCompile(`^[^\s\pZ,"=]([^,"]*[^\s\pZ,"])?$`)

func hasControlCode(text string) bool {
	return strings.ContainsFunc(text, func(c rune) bool { return !strconv.IsPrint(c) })
}
