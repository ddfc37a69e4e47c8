// Package configfile reads and writes a cluster's configuration as YAML.
//
// It only translates: [events.DecodeConfig] does the checking, so that a file
// and a config input are held to the same rules. This package is no promise to
// other programs.
package configfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/allot/allot/events"
)

// maxFileBytes leaves the largest config room for indentation and comments.
const maxFileBytes = 4 << 20

// Check is a further check of a config. If it returns an [*events.Error], the path in that gives the line.
type Check func(*events.Config) error

// Read reads and checks a config file.
func Read(path string, checks ...Check) (*events.Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, data, checks...)
}

// Parse reads and checks the contents of a config file. An error starts with name:line.
func Parse(name string, data []byte, checks ...Check) (*events.Config, error) {
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s: the file is larger than the limit of %d MiB", name, maxFileBytes>>20)
	}
	config, err := parse(data, checks)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	return config, nil
}

// errorAt starts an error with its line, for Parse to put the file's name before.
func errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("%d: %w", line, fmt.Errorf(format, args...))
}

func parse(data []byte, checks []Check) (*events.Config, error) {
	root, err := parseDocument(data)
	if err != nil {
		return nil, err
	}
	if root == nil {
		return &events.Config{}, nil
	}
	if root.Kind != yaml.MappingNode {
		return nil, errorAt(root.Line, `expected YAML keys and their values, such as "queues:"`)
	}
	var t translator
	if err := t.value(root, reflect.TypeFor[events.Config](), 0); err != nil {
		return nil, err
	}
	config, err := events.DecodeConfig(t.json)
	for _, check := range checks {
		if err == nil {
			err = check(config)
		}
	}
	if err == nil {
		return config, nil
	}
	line := root.Line
	if fault, ok := errors.AsType[*events.Error](err); ok {
		line = lineOf(root, fault.Path)
	}
	return nil, errorAt(line, "%w", err)
}

// parseDocument returns the file's only YAML document, or nil if it has none.
func parseDocument(data []byte) (*yaml.Node, error) {
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(data))
	if err != nil {
		return nil, errorAt(1, "%w", err)
	}
	// YAML that is copied from a web page has no-break spaces, which no valid key or value holds.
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

// syntaxHints explain the parser's words for the slips that configs invite.
var syntaxHints = map[string]string{
	"found character that cannot start any token":           `; indent with spaces, not tabs, and put quotes around a value such as "@ml"`,
	"did not find expected alphabetic or numeric character": `; put quotes around "*"`,
}

func syntaxError(err error) error {
	match := syntaxMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1]) // the parser does not number the first line
	return errorAt(max(line, 1), "not valid YAML: %s%s", match[2], syntaxHints[match[2]])
}

// lineOf follows an error's path as far as the file has it.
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
	entries, _ := new(translator).entries(node, 0) // they were read once already
	var found entry
	for _, e := range entries {
		if e.key.Value == step || found.key == nil && spelling(e.key.Value) == spelling(step) {
			found = e
		}
	}
	return found, found.key != nil
}
