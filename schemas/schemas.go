// Package schemas embeds the JSON Schemas in this folder. test/schema generates them from the types in events.
package schemas

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
)

//go:embed *.json
var files embed.FS

// Names lists the schemas, in order.
func Names() []string {
	names, _ := fs.Glob(files, "*.json") // the pattern is well formed
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".json")
	}
	return names
}

// JSON returns a schema's text.
func JSON(name string) ([]byte, error) {
	text, err := files.ReadFile(name + ".json")
	if err != nil {
		return nil, fmt.Errorf("there is no schema %q; there are %s", name, strings.Join(Names(), ", "))
	}
	return text, nil
}
