package text

import (
	"strings"

	"github.com/allot/allot/events"
)

// maxIndexChars is how much of a list of indexes is shown. JSON has all of it.
const maxIndexChars = 30

// Tally writes "97 of 100 done, 3 failed (indexes 4,17-18)". It is empty for nil, which is the tally of a request that is no array.
func Tally(t *events.Tally) string {
	if t == nil {
		return ""
	}
	failed := Number(t.Failed) + " failed" + whichFailed(t)
	return Safe(Number(t.Done) + " of " + Number(t.Count) + " done" + Pick(t.Failed == 0, "", ", "+failed))
}

// tallyCells gives a table's cells for the indexes that are done, and for those that have failed.
func tallyCells(t *events.Tally) []string {
	if t == nil {
		return []string{"", ""}
	}
	return []string{Number(t.Done) + " of " + Number(t.Count), Number(t.Failed) + whichFailed(t)}
}

func whichFailed(t *events.Tally) string {
	return inBrackets(then(Pick(t.Failed == 1, "index ", "indexes "), shortIndexes(t.FailedIndexes)))
}

// shortIndexes cuts a long list of indexes after a whole range.
func shortIndexes(list string) string {
	if len(list) <= maxIndexChars {
		return list
	}
	if cut := strings.LastIndexByte(list[:maxIndexChars], ','); cut > 0 {
		return list[:cut] + ",..."
	}
	first, rest, _ := strings.Cut(list, ",")
	return first + Pick(rest == "", "", ",...")
}

// writeTally sums up an array, once some of it has ended.
func (e explanation) writeTally(d *details) {
	if e.Tally != nil && e.Tally.Done+e.Tally.Failed > 0 {
		d.field("array", Tally(e.Tally))
	}
}
