package configfile

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/allot/allot/events"
)

// Set returns a copy of a config with one setting applied, such as root.ml.max=80%, preemption.enabled=true or half_life=7d.
func Set(config *events.Config, setting string) (*events.Config, error) {
	place, value, hasValue := strings.Cut(setting, "=")
	dot := strings.LastIndexByte(place, '.')
	if key := strings.TrimPrefix(place, events.RootQueue+"."); hasValue && isClusterKey(key) {
		return setOnCluster(config, key, value)
	}
	if !hasValue || dot < 0 {
		return nil, fmt.Errorf("%q is not of the form QUEUE.KEY=VALUE, such as root.ml.max=80%%", setting)
	}
	path, key := place[:dot], place[dot+1:]
	if path == "preemption" && fieldNamed(new(events.Preemption), key).IsValid() { // no queue has such a key
		return setPreemption(config, key, value)
	}
	if strings.EqualFold(key, "name") {
		return nil, fmt.Errorf("%s: a queue's name cannot be set; apply a whole config to replace the queue", place)
	}
	parsed, err := parseQueueSetting(place, key, value)
	if err != nil {
		return nil, err
	}
	edit := func(q *events.Queue) { copyKey(q, parsed, key) }
	paths, leaves := []string{path, events.RootQueue + "." + path}, leavesNamed(path, events.RootQueue, config.Queues)
	if len(leaves) == 1 {
		paths = append(paths, leaves[0])
	}
	for _, full := range paths {
		if changed, found := config.WithQueue(full, edit); found {
			return changed, nil
		}
	}
	if len(leaves) > 1 {
		return nil, fmt.Errorf("%s: %d leaves are named %s, so give its path, such as %s", place, len(leaves), path, leaves[0])
	}
	return nil, fmt.Errorf("%s: there is no queue with the path %s", place, path)
}

// isClusterKey reports whether a key stands at the top of a config, and is a setting.
func isClusterKey(key string) bool {
	return fieldNamed(new(events.Config), key).IsValid() && normalKey(key) != "queues" && normalKey(key) != "replaces"
}

func setOnCluster(config *events.Config, key, value string) (*events.Config, error) {
	parsed, err := parseSetting(key, "", key, value)
	if err != nil {
		return nil, err
	}
	changed := *config
	copyKey(&changed, parsed, key)
	return &changed, nil
}

// parseQueueSetting parses a key in the kind of queue that accepts the most for it. Whether the real queue does is checked with the whole config.
func parseQueueSetting(place, key, value string) (*events.Queue, error) {
	under := "queues:\n- name: q\n  "
	switch normalKey(key) {
	case "max_leaves":
		under += "template: {}\n  "
	case "allow":
		under += "template:\n    "
	}
	parsed, err := parseSetting(place, under, key, value)
	switch {
	case err != nil:
		return nil, err
	case normalKey(key) == "allow":
		return parsed.Queues[0].Template, nil
	}
	return &parsed.Queues[0], nil
}

func setPreemption(config *events.Config, key, value string) (*events.Config, error) {
	parsed, err := parseSetting("preemption."+key, "preemption:\n  ", key, value)
	if err != nil {
		return nil, err
	}
	changed, none := *config, &events.Preemption{}
	changed.Preemption = new(*cmp.Or(config.Preemption, none))
	copyKey(changed.Preemption, cmp.Or(parsed.Preemption, none), key)
	return &changed, nil
}

// parseSetting parses a value as part of a file, after the given text, so that it follows the same rules.
func parseSetting(place, under, key, value string) (*events.Config, error) {
	parsed, err := Parse(place, fmt.Appendf(nil, "%s%q: %s\n", under, key, value))
	if fault, ok := errors.AsType[*events.Error](err); ok {
		return nil, fmt.Errorf("%s: %s", place, fault.Message)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %q is not a YAML value%s", place, value, quotesHint(value))
	}
	return parsed.Config, nil
}

func quotesHint(value string) string {
	if strings.Contains(value, events.LeafUser) || strings.Contains(value, "@") {
		return `; put quotes around a name such as "@ml" or "%user"`
	}
	return ""
}

// leavesNamed returns the paths of all leaves with the given name, among queues and their descendants.
func leavesNamed(name, parent string, queues []events.Queue) (paths []string) {
	for i := range queues {
		q := &queues[i]
		path := parent + "." + q.Name
		if q.Name == name && len(q.Queues) == 0 && q.Template == nil {
			paths = append(paths, path)
		}
		paths = append(paths, leavesNamed(name, path, q.Queues)...)
	}
	return paths
}

func copyKey[T any](to, from *T, key string) {
	if field := fieldNamed(to, key); field.IsValid() {
		field.Set(fieldNamed(from, key))
	}
}

// fieldNamed returns the field of a struct that has a key, or the zero Value.
func fieldNamed[T any](of *T, key string) reflect.Value {
	for field, value := range reflect.ValueOf(of).Elem().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == normalKey(key) {
			return value
		}
	}
	return reflect.Value{}
}
