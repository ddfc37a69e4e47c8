package events

import (
	"encoding/json"
	"io"
	"strings"
	"unicode/utf8"
)

// AddressAttribute is the node attribute that gives the node's network address. An agent sets a gang's MASTER_ADDR from the leader's.
const AddressAttribute = "address"

// Command is a program for an agent to run. A request carries it, as JSON, in its payload.
type Command struct {
	Argv []string          `json:"argv"`
	Cwd  string            `json:"cwd,omitempty"`
	Env  map[string]string `json:"env,omitempty"`
}

// ParseCommand reads a payload, or says why it is not a command.
func ParseCommand(payload string) (Command, error) {
	const form = `the payload must be JSON such as {"argv": ["echo", "hello"]}`
	var c Command
	decoder := json.NewDecoder(strings.NewReader(payload))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&c); err != nil {
		return Command{}, invalidf("%s: %v", form, err)
	}
	if _, err := decoder.Token(); err != io.EOF { //nolint:errorlint // Token returns it bare
		return Command{}, invalidf("%s, with nothing after it", form)
	}
	return c, c.check()
}

// Payload encodes the command as a request's payload. It fails if the command is invalid, or has text that JSON or exec would alter.
func (c Command) Payload() (string, error) {
	if err := c.check(); err != nil {
		return "", err
	}
	var payload strings.Builder
	encoder := json.NewEncoder(&payload)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(c)
	return strings.TrimSpace(payload.String()), err
}

func (c Command) check() error {
	if len(c.Argv) == 0 || c.Argv[0] == "" {
		return invalidf("argv must begin with the program to run")
	}
	for i, word := range c.Argv {
		if !isProcessText(word) {
			return invalidf("argv[%d] must be UTF-8 with no NUL, and is %s", i, quote(word))
		}
	}
	if !isProcessText(c.Cwd) {
		return invalidf("cwd must be UTF-8 with no NUL, and is %s", quote(c.Cwd))
	}
	for _, name := range sortedKeys(c.Env) {
		if name == "" || strings.Contains(name, "=") || !isProcessText(name) {
			return invalidf("env: %s cannot name a variable", quote(name))
		}
		if !isProcessText(c.Env[name]) {
			return invalidf("env: the value of %s must be UTF-8 with no NUL", quote(name))
		}
	}
	return nil
}

// isProcessText reports whether both JSON and exec can carry s.
func isProcessText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }
