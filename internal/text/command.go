package text

import (
	"regexp"
	"strings"

	"github.com/allot/allot/events"
)

var plainWord = regexp.MustCompile(`^[\w./@:=,%+-]+$`)

// Shell joins words into a command line, quoted so that a POSIX shell splits it into the same words. It does not make them [Safe].
func Shell(words ...string) string {
	return strings.Join(Mapped(words, func(word string) string {
		return Pick(plainWord.MatchString(word), word, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
	}), " ")
}

// maxCommandChars is how much of a command a table shows.
const maxCommandChars = 60

func commandLine(c *events.CommandView) string {
	if c == nil {
		return ""
	}
	return Shell(c.Argv...) + Pick(c.Truncated, " ...", "")
}

func commandCell(c *events.CommandView) string {
	line := []rune(Safe(commandLine(c)))
	if len(line) > maxCommandChars {
		return string(line[:maxCommandChars]) + "..."
	}
	return string(line)
}

// writeCommand writes nothing for a request that has no command, or is another user's.
func (d *details) writeCommand(c *events.CommandView) {
	if c != nil {
		d.field(Pick(c.IsScript, "script", "command"), commandLine(c))
	}
}

// writeSurroundings says where a command runs and writes.
func (p *Page) writeSurroundings(c *events.CommandView, id events.RequestID) {
	if c != nil && c.Cwd != "" {
		p.field("folder", c.Cwd)
	}
	if c != nil && c.Output != "" {
		p.field("output", OutputFiles(c.Output, id))
	}
}

// OutputFiles names the output files of a request, with a * for the index.
func OutputFiles(pattern string, id events.RequestID) string {
	return events.OutputFile(strings.NewReplacer("%%", "%%", "%i", "*").Replace(pattern), id, 0)
}
