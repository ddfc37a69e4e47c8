//go:build unix

package chaos

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/allot/allot/events"
)

// decisionLog is every decision, from the first.
type decisionLog []events.Decision

func (log decisionLog) has(d events.Decision) bool {
	return d.N >= 1 && d.N <= uint64(len(log)) && bytes.Equal(log[d.N-1].Encode(), d.Encode())
}

// wholeLog joins the decisions that were archived to those that are kept. The
// parts may overlap, where they must agree, and must leave no gap.
func (c *cluster) wholeLog(archive string) (log decisionLog) {
	// What is kept is read first, so that a span that is trimmed meanwhile is not missed.
	kept := c.allot("export", "--decisions")
	var lines []byte
	for _, path := range c.archivedDecisions(archive) {
		span, err := os.ReadFile(path)
		check(c.t, err)
		lines = append(lines, span...)
	}
	for line := range bytes.Lines(append(lines, kept...)) {
		var d events.Decision
		check(c.t, json.Unmarshal(line, &d))
		if d.N == uint64(len(log))+1 {
			log = append(log, d)
		} else if !log.has(d) {
			c.t.Fatalf("after %d decisions, the log has a gap or a fork: %s", len(log), line)
		}
	}
	return log
}

// archivedDecisions returns the files of decisions in an archive, in the log's order.
func (c *cluster) archivedDecisions(archive string) []string {
	paths, err := filepath.Glob(filepath.Join(archive, "*.decisions.jsonl"))
	check(c.t, err)
	return paths
}
