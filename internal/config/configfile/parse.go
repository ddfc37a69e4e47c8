package configfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/allot/allot/events"
)

// Parse reads and checks the contents of a YAML config file. An error starts with name:line.
func Parse(name string, data []byte) (*File, error) {
	if err := checkSize(name, data); err != nil {
		return nil, err
	}
	root, json, err := translate(data)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	file := File{Blank: root == noDocument, Locate: func(path []string) string { return fmt.Sprintf("%s:%d", name, lineOf(root, path)) }}
	file.Config, err = events.DecodeConfig(json)
	if fault, ok := errors.AsType[*events.Error](err); ok {
		return nil, fmt.Errorf("%s: %w", file.Locate(fault.Path), err)
	}
	return &file, err
}

// errorAt prefixes an error with its line. Parse adds the file's name.
func errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%d: %w", line, fmt.Errorf(format, args...))
}

// noDocument stands for the YAML of a blank file.
var noDocument = &yaml.Node{Kind: yaml.MappingNode, Line: 1}

// translate returns the file's YAML, and the same as the JSON of a config input.
func translate(data []byte) (*yaml.Node, []byte, error) {
	root, err := parseDocument(data)
	if err != nil {
		return nil, nil, err
	}
	root = cmp.Or(root, noDocument)
	if root.Kind != yaml.MappingNode {
		return nil, nil, errorAt(root.Line, `expected YAML keys and their values, such as "queues:"; the name of a file of YARN's must end in .xml`)
	}
	var t translator
	err = t.value(root, reflect.TypeFor[events.Config](), 0)
	return root, t.json, err
}

// parseDocument returns the file's only YAML document, or nil if it has none.
func parseDocument(data []byte) (*yaml.Node, error) {
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(data))
	if err != nil {
		return nil, errorAt(1, "%w", err)
	}
	// YAML copied from a web page often has no-break spaces. No valid key or value contains one.
	decoder := yaml.NewDecoder(strings.NewReader(strings.ReplaceAll(text, "\u00a0", " ")))
	var root *yaml.Node
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(err)
		case isNull(document.Content[0]):
		case root != nil:
			return nil, errorAt(document.Line, "a second YAML document starts here; a config is one document")
		default:
			root = document.Content[0]
		}
	}
}

var syntaxMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

// syntaxHints add advice to the parser's messages for common mistakes.
var syntaxHints = map[string]string{
	"found character that cannot start any token":           `; indent with spaces, not tabs, and put quotes around a value such as "@ml" or "%user"`,
	"did not find expected alphabetic or numeric character": `; put quotes around "*"`,
}

func syntaxError(err error) error {
	match := syntaxMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1]) // the parser does not number the first line
	return errorAt(max(line, 1), "not valid YAML: %s%s", match[2], syntaxHints[match[2]])
}

// lineOf returns the line of the longest prefix of a path that exists in the file.
func lineOf(node *yaml.Node, path []string) int {
	line := node.Line
	for _, step := range path {
		found, ok := child(dereference(node), step)
		if !ok {
			break
		}
		line, node = found.key.Line, found.value
	}
	return line
}

func child(node *yaml.Node, step string) (entry, bool) {
	if node.Kind == yaml.SequenceNode {
		i, err := strconv.Atoi(strings.Trim(step, "[]"))
		if err != nil || i >= len(node.Content) {
			return entry{}, false
		}
		return entry{node.Content[i], node.Content[i]}, true
	}
	entries, _ := new(translator).entries(node, 0) // translate has already checked them
	var found entry
	for _, e := range entries {
		if e.key.Value == step || found.key == nil && normalKey(e.key.Value) == normalKey(step) {
			found = e
		}
	}
	return found, found.key != nil
}
