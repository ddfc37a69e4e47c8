package configfile

import (
	"cmp"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/allot/allot/events"
)

// These bounds are needed because aliases can expand a short file into a huge or endless config.
const (
	maxDepth   = 64
	maxEntries = 1 << 20
)

// translator turns YAML into the JSON of a config input.
type translator struct {
	json    []byte
	visited int // entries of maps, merged ones included
}

type entry struct{ key, value *yaml.Node }

// value appends a node as JSON. want is the Go type that it will be decoded into, or nil if that is unknown.
func (t *translator) value(node *yaml.Node, want reflect.Type, depth int) error {
	if err := t.checkBounds(node, depth); err != nil {
		return err
	}
	if want != nil && want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	node = dereference(node)
	switch node.Kind {
	case yaml.MappingNode:
		return t.mapping(node, want, depth+1)
	case yaml.SequenceNode:
		return t.sequence(node, want, depth+1)
	default:
		t.json = append(t.json, scalar(node, want)...)
		return nil
	}
}

func (t *translator) checkBounds(node *yaml.Node, depth int) error {
	switch {
	case depth > maxDepth:
		return errorAt(node.Line, "nested more than %d deep, or an alias refers to itself", maxDepth)
	case len(t.json) > events.MaxConfigBytes || t.visited > maxEntries:
		return errorAt(node.Line, "with its aliases written out, the config is larger than the limit of %d KiB", events.MaxConfigBytes>>10)
	}
	return nil
}

func (t *translator) sequence(node *yaml.Node, want reflect.Type, depth int) error {
	t.json = append(t.json, '[')
	for i, item := range node.Content {
		if i > 0 {
			t.json = append(t.json, ',')
		}
		if err := t.value(item, typeWithin(want, ""), depth); err != nil {
			return err
		}
	}
	t.json = append(t.json, ']')
	return nil
}

func (t *translator) mapping(node *yaml.Node, want reflect.Type, depth int) error {
	entries, err := t.entries(node, depth)
	if err != nil {
		return err
	}
	t.json = append(t.json, '{')
	for i, e := range entries {
		if i > 0 {
			t.json = append(t.json, ',')
		}
		t.json = append(t.json, jsonString(e.key.Value)+":"...)
		if err := t.value(e.value, typeWithin(want, e.key.Value), depth); err != nil {
			return err
		}
	}
	t.json = append(t.json, '}')
	return nil
}

// entries lists a map's own entries, and then those that it merges in with "<<".
func (t *translator) entries(node *yaml.Node, depth int) ([]entry, error) {
	t.visited += 1 + len(node.Content)/2
	if err := t.checkBounds(node, depth); err != nil {
		return nil, err
	}
	var entries []entry
	var merged []*yaml.Node
	lines := map[string]int{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := dereference(node.Content[i]), node.Content[i+1]
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, errorAt(key.Line, "a key must be a word, not a list or a map")
		case key.Tag == "!!merge" && dereference(value).Kind == yaml.SequenceNode:
			merged = append(merged, dereference(value).Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case lines[key.Value] != 0:
			return nil, errorAt(key.Line, "the key %.80q is given twice, first on line %d", key.Value, lines[key.Value])
		default:
			lines[key.Value] = key.Line
			entries = append(entries, entry{key, value})
		}
	}
	for _, source := range merged {
		if dereference(source).Kind != yaml.MappingNode {
			return nil, errorAt(source.Line, "<< can merge only maps")
		}
		more, err := t.entries(dereference(source), depth+1)
		if err != nil {
			return nil, err
		}
		t.visited += len(more)
		for _, e := range more {
			if lines[e.key.Value] == 0 {
				lines[e.key.Value] = e.key.Line
				entries = append(entries, e)
			}
		}
	}
	return entries, nil
}

func dereference(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

// normalKey is the form in which the keys of a config are compared.
func normalKey(key string) string { return strings.ReplaceAll(strings.ToLower(key), "-", "_") }

// typeWithin returns the type of a struct's key, or of the items of a list or map.
func typeWithin(t reflect.Type, key string) reflect.Type {
	switch {
	case t == nil:
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Map:
		return t.Elem()
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == normalKey(key) {
				return field.Type
			}
		}
	}
	return nil
}

// decimal splits a number into its sign, its whole part without leading zeros, and the rest.
var decimal = regexp.MustCompile(`^(?:\+|(-))?(?:0*(\d+)(\.\d+)?|(\.\d+))([eE][-+]?\d+)?$`)

var booleans = map[string]string{"true": "true", "yes": "true", "on": "true", "false": "false", "no": "false", "off": "false"}

// scalar converts a value according to its key's type, not its appearance: "no" is false for a
// boolean, and a name for a queue. Numbers keep all their digits.
func scalar(node *yaml.Node, want reflect.Type) string {
	kind := reflect.Invalid
	if want != nil {
		kind = want.Kind()
	}
	boolean, isBoolean := booleans[strings.ToLower(node.Value)]
	number := decimal.FindStringSubmatch(node.Value)
	switch {
	case isNull(node):
		return "null"
	case kind == reflect.Bool && isBoolean:
		return boolean
	case kind != reflect.String && kind != reflect.Slice && number != nil:
		return number[1] + cmp.Or(number[2], "0") + strings.Join(number[3:], "")
	}
	return jsonString(node.Value)
}

func jsonString(text string) string {
	quoted, _ := json.Marshal(text) // a string always marshals
	return string(quoted)
}
