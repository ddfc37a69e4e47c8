package trace

import (
	"fmt"

	"github.com/allot/allot/internal/simulate/trace/table"
	"github.com/allot/allot/internal/text"
)

// Notes tell the user what was assumed, changed or left out in reading a trace.
type Notes []string

func (n *Notes) addf(file *table.Table, format string, args ...any) {
	*n = append(*n, file.Name+": "+fmt.Sprintf(format, args...))
}

// cases counts the rows that one note is about, and describes the first.
type cases struct {
	count int
	first string
}

func (c *cases) add(format string, args ...any) {
	if c.count == 0 {
		c.first = fmt.Sprintf(format, args...)
	}
	c.count++
}

func (c *cases) addLineIf(applies bool, line int) {
	if applies {
		c.add("line %d", line)
	}
}

// about adds a note on some cases, if there are any. The format has a %s for their count with its noun.
func (n *Notes) about(file *table.Table, c cases, noun, format string) {
	if c.count > 0 {
		n.addf(file, format+" (%s%s)", text.Count(c.count, noun), text.Pick(c.count == 1, "", "the first: "), c.first)
	}
}
