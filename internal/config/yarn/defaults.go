package yarn

import (
	"fmt"
	"slices"
)

// assume notes a default of YARN's that the import has filled in, unless p sets the key. Queues are those that get it, if it is theirs.
func (im *importer) assume(p *property, key, value, effect string, queues ...Subject) {
	if p.text() == "" {
		im.note(defaulted, fmt.Sprintf("%s is unset, and defaults to %s: %s", key, value, effect), queues...)
	}
}

// Defaults returns the notes on the defaults that were filled in.
func (notes Notes) Defaults() Notes {
	return slices.DeleteFunc(slices.Clone(notes), func(note Note) bool { return note.kind != defaulted })
}
