package fix

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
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
	if reasons := whySoMuch(r); len(reasons) > 0 {
		fix.Text += "; " + strings.Join(reasons, ", and ")
	}
	fix.PayloadWithheld = len(r.draft.edits) > 0 && s.original.Payload != "" && s.asker.Name != r.request.User()
	typeable := true
	for _, in := range s.inputs(&r.draft) {
		body, _ := json.Marshal(in.body) // an input always marshals
		fix.Inputs = append(fix.Inputs, events.FixInput{Subject: s.subject(in), Body: body})
		commands := s.commands(in, &r.draft)
		if commands == nil {
			commands = []string{Shell("nats", "pub", s.subject(in), string(body))}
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

// commands returns the allot commands that send an input, or nil if none can.
func (s *search) commands(in input, d *draft) []string {
	switch body := in.body.(type) {
	case *events.Cancel:
		return s.allot(in, []string{"cancel"}, string(body.Request))
	case *events.Update:
		if body.Count != nil {
			return s.allot(in, []string{"update", "--count", strconv.Itoa(*body.Count)}, string(body.Request))
		}
		return s.allot(in, []string{"update", "--priority", strconv.Itoa(*body.Priority)}, string(body.Request))
	case *events.Request:
		if flags, ok := submitFlags(body); ok {
			return s.allot(in, append([]string{"submit"}, flags...))
		}
	case *events.Heartbeat:
		if flags, ok := agentFlags(in.sender, body); ok {
			in.sender = s.asker.Name // the node's name is among the flags
			return []string{s.allot(in, append([]string{"agent"}, flags...))[0] + "   # on the new machine"}
		}
	case *events.Maintenance:
		return s.allot(in, []string{"maintenance"}, body.Node, string(body.Mode))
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
		return []string{Shell(slices.Concat([]string{"allot"}, command, context, []string{"--"}, operands)...)}
	}
	verbs := len(command)
	if flag := slices.IndexFunc(command, func(word string) bool { return strings.HasPrefix(word, "--") }); flag >= 0 {
		verbs = flag
	}
	return []string{Shell(slices.Concat([]string{"allot"}, command[:verbs], operands, command[verbs:], context)...)}
}

// submitFlags returns the flags of 'allot submit' for a request, or false if some value cannot be written as a flag.
func submitFlags(r *events.Request) (flags []string, ok bool) {
	ok = true
	flag := func(name, value string, given bool) {
		if given {
			flags = append(flags, "--"+name, value)
		}
	}
	list := func(values events.Values) string {
		ok = ok && !slices.ContainsFunc(values, func(value string) bool { return !plainValue.MatchString(value) })
		return strings.Join(values, ",")
	}
	flag("id", r.ID, true)
	flags = append(flags, resourceFlags(r.Resources)...)
	flag("count", strconv.Itoa(r.Count), r.Count > 1)
	flag("queue", r.Queue, true)
	flag("app", r.App, true)
	flag("priority", strconv.Itoa(r.Priority), r.Priority != 0)
	flag("partition", r.Partition, true)
	for _, c := range r.Constraints {
		ok = ok && !strings.HasSuffix(c.Attribute, ":limit") && !strings.HasSuffix(c.Attribute, ":same") && !strings.HasSuffix(c.Attribute, ":exists")
		flag("constraint", c.Attribute+"="+list(c.In), c.In != nil)
		flag("constraint", c.Attribute+"!="+list(c.NotIn), c.NotIn != nil)
		flag("constraint", c.Attribute+":limit="+strconv.Itoa(c.Limit), c.Limit > 0)
		flag("constraint", c.Attribute+":same", c.Same)
		flag("constraint", c.Attribute+":exists="+strconv.FormatBool(c.Exists != nil && *c.Exists), c.Exists != nil)
	}
	if r.Prefer != nil {
		flag("prefer-host", list(r.Prefer.Hosts), len(r.Prefer.Hosts) > 0)
		flag("prefer-rack", list(r.Prefer.Racks), len(r.Prefer.Racks) > 0)
	}
	flag("estimate", r.Estimate.String(), r.Estimate > 0)
	if r.MaxWait != nil {
		flag("max-wait", r.MaxWait.String(), true)
	}
	flag("payload", r.Payload, r.Payload != "")
	if r.Gang {
		flags = append(flags, "--gang")
	}
	if r.Requeue != nil {
		flags = append(flags, "--requeue=false")
	}
	return flags, ok && !hasControlCode(r.Payload)
}

// agentFlags is like submitFlags, for 'allot agent'.
func agentFlags(name string, node *events.Heartbeat) (flags []string, ok bool) {
	flags = append([]string{"--name", name}, resourceFlags(node.Resources)...)
	if node.Partition != events.DefaultPartition {
		flags = append(flags, "--partition", node.Partition)
	}
	for _, attribute := range slices.Sorted(maps.Keys(node.Attributes)) {
		for _, value := range node.Attributes[attribute] {
			if value == "" || value != strings.TrimSpace(value) || strings.Contains(value, ",") || hasControlCode(value) {
				return nil, false
			}
			flags = append(flags, "--attribute", attribute+"="+value)
		}
	}
	return flags, true
}

func resourceFlags(resources events.Resources) (flags []string) {
	for _, name := range resources.Names() {
		if amount := resources[name].Text(name); slices.Contains([]string{events.CPU, events.Memory, events.GPU, events.Disk}, name) {
			flags = append(flags, "--"+name, amount)
		} else {
			flags = append(flags, "--resource", name+"="+amount)
		}
	}
	return flags
}

var (
	// plainValue matches a value that survives unchanged in a flag's comma-separated list.
	plainValue = regexp.MustCompile(`^[\w./@:*+-]+$`)
	plainWord  = regexp.MustCompile(`^[\w./@:=,%+-]+$`)
)

func hasControlCode(text string) bool {
	return strings.ContainsFunc(text, func(c rune) bool { return !strconv.IsPrint(c) })
}

// Shell joins words into a command line, quoted so that a POSIX shell splits it into the same words.
func Shell(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
