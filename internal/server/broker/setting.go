package broker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// token is a value that NATS has parsed, with its file and line.
type token interface {
	Value() any
	SourceFile() string
	Line() int
	IsUsedVariable() bool
}

// setting is a value in a NATS config file. Its key is in lower case, and empty for an item of a list.
type setting struct {
	key string
	token
}

// settingsOf returns the entries of a map or list, sorted by line.
func settingsOf(value any) (settings []setting) {
	switch value := value.(type) {
	case map[string]any:
		for key, v := range value {
			settings = append(settings, setting{strings.ToLower(key), v.(token)})
		}
	case []any:
		for _, v := range value {
			settings = append(settings, setting{token: v.(token)})
		}
	}
	slices.SortStableFunc(settings, func(a, b setting) int {
		return cmp.Or(cmp.Compare(a.Line(), b.Line()), cmp.Compare(a.key, b.key))
	})
	return settings
}

func withKey(settings []setting, keys ...string) []setting {
	return slices.DeleteFunc(slices.Clone(settings), func(s setting) bool { return !slices.Contains(keys, s.key) })
}

func children(settings ...setting) (found []setting) {
	for _, s := range settings {
		found = append(found, settingsOf(s.Value())...)
	}
	return found
}

func descendants(settings ...setting) (found []setting) {
	for _, s := range children(settings...) {
		found = append(append(found, s), descendants(s)...)
	}
	return found
}

func (s setting) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", s.SourceFile(), s.Line(), fmt.Sprintf(format, args...))
}
