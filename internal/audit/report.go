package audit

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/chain"
	"github.com/allot/allot/internal/journal/logfile"
)

// Head is a decision's number and its chain value, which identifies both logs up to that decision.
type Head struct {
	N     uint64
	Chain chain.Hash
}

// String writes the head as N:HASH.
func (h Head) String() string { return fmt.Sprintf("%d:%s", h.N, h.Chain) }

// ParseHead reads what [Head.String] writes.
func ParseHead(text string) (Head, error) {
	number, hash, found := strings.Cut(strings.TrimSpace(text), ":")
	n, err := strconv.ParseUint(number, 10, 64)
	if !found || err != nil {
		return Head{}, errors.New("expected N:HASH, as on the last line that an audit prints")
	}
	value, err := chain.Parse(hash)
	if err == nil && n == 0 && value != (chain.Hash{}) {
		err = errors.New("the chain value before the first decision is all zeros")
	}
	return Head{n, value}, err
}

// Opening is the position of the checkpoint that a log opens with. It is zero for a whole log.
type Opening struct {
	Input uint64
	Head  Head
}

// Report says what a successful audit covered, and what it could not.
type Report struct {
	// Opening is where the audit started. Unless that is the start of the log, what came before is taken on trust.
	Opening Opening
	// Confirmed counts the later checkpoints, each of which matched the log before it.
	Confirmed uint64
	// Head is the last decision that was verified.
	Head Head
	// Decided counts the inputs that were decided again. Followed counts those of other rules, whose decisions were only applied.
	Decided, Followed uint64
	OtherRules        OtherRules
	// Uncovered counts the inputs after the last decision, which no chain value covers.
	Uncovered uint64
	// Undecided counts the inputs at the end of a stream, starting at the first whose decisions are not all stored yet.
	Undecided uint64
	// Unverified counts the decisions at the end of a file whose inputs are not in the file of inputs.
	Unverified uint64
	// Foreign counts the messages in the decision stream that are not decisions.
	Foreign uint64
	// Lookalikes counts the foreign messages that have the form of a decision. FirstLookalike is the sequence of the first.
	Lookalikes, FirstLookalike uint64
}

// Difference is the first place where the logs are wrong. Every field but Problem may be empty.
// Any field may contain text from users, so escape it before printing.
type Difference struct {
	Problem, Advice string
	// Input is the input being audited, as a line of a log file.
	Input string
	// Recorded is the decision that the log has at Place, and Expected the one that the input calls for.
	Place, Recorded, Expected string
}

func (d *Difference) Error() string { return d.Problem }

func (a *auditor) differ(recorded *entry, expected *events.Decision, format string, args ...any) *Difference {
	d := &Difference{Problem: fmt.Sprintf(format, args...)}
	if a.in.Subject != "" {
		var line strings.Builder
		_ = logfile.Write(&line, a.in.Message) // writing to memory cannot fail
		d.Input = strings.TrimSpace(line.String())
	}
	if recorded != nil {
		d.Place, d.Recorded = recorded.describe()
	}
	if expected != nil {
		line, _ := expected.MarshalJSON() // facts always marshal
		d.Expected = string(line)
	}
	return d
}
