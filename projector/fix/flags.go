package fix

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
)

func updateFlags(u *events.Update) (flags []string) {
	number := func(name string, value *int) {
		if value != nil {
			flags = append(flags, "--"+name, strconv.Itoa(*value))
		}
	}
	number("count", u.Count)
	number("priority", u.Priority)
	number("max-running", u.MaxRunning)
	if u.Unblock {
		flags = append(flags, "--unblock")
	}
	return flags
}

func maintenanceFlags(m *events.Maintenance) (flags []string) {
	if m.GPUs != nil {
		flags = append(flags, "--gpus", deviceList(m.GPUs))
	}
	if m.From != 0 {
		flags = append(flags, "--from", m.From.Text())
	}
	return flags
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
	batch, plain := batchFlags(r)
	return append(flags, batch...), ok && plain && !hasControlCode(r.Payload)
}

// batchFlags is like submitFlags, for the keys of batch work.
func batchFlags(r *events.Request) (flags []string, ok bool) {
	ok = true
	flag := func(name, value string, given bool) {
		if given {
			flags = append(flags, "--"+name, value)
		}
	}
	flag("array", r.Indexes, r.Indexes != "")
	flag("max-running", strconv.Itoa(r.MaxRunning), r.MaxRunning > 0)
	for _, d := range r.After {
		flag("after", d.Request+":"+string(d.On), true)
	}
	flag("begin", r.NotBefore.Text(), r.NotBefore != 0)
	flag("retries", strconv.Itoa(r.Retries), r.Retries > 0)
	flag("time", r.MaxRun.String(), r.MaxRun > 0)
	if r.RequeueAtMaxRun {
		flags = append(flags, "--requeue-at-time")
	}
	if r.Grace != nil {
		flag("grace", r.Grace.String(), true)
	}
	for _, key := range slices.Sorted(maps.Keys(r.Labels)) {
		value := r.Labels[key]
		ok = ok && value == strings.TrimSpace(value) && !hasControlCode(value)
		flag("label", key+"="+value, true)
	}
	return flags, ok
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
