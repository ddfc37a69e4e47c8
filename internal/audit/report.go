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

// Head is a decision's number and its chain value, which stands for both logs up to there.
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

// Opening is the place of the checkpoint that a log opens with, or zero.
type Opening struct {
	Input uint64
	Head  Head
}

// Report is what an audit that found no difference has covered, and what it has not.
type Report struct {
	// Opening is where the audit started. Unless that is the start of the log, what came before is taken on trust.
	Opening Opening
	// Confirmed counts the later checkpoints, each of which is just what the log before it leads to.
	Confirmed uint64
	// Head is the last decision that was verified.
	Head Head
	// Decided counts the inputs that were decided again, and Followed those of other rules.
	Decided, Followed uint64
	OtherRules        OtherRules
	// Uncovered counts those of them that come after the last decision, so that no chain value covers them.
	Uncovered uint64
	// Undecided counts the inputs at the end of a stream, from the first whose decisions are not all stored yet.
	Undecided uint64
	// Unverified counts the decisions at the end of a file whose inputs are not in the other.
	Unverified uint64
	// Foreign counts the messages in the decision stream that are no decisions.
	Foreign uint64
	// Lookalikes counts those of them that pose as one, and FirstLookalike is the sequence of the first.
	Lookalikes, FirstLookalike uint64
}

// Difference is the first place where the logs are not what they should be.
// All but the Problem may be empty, and all may hold any text of a user's.
type Difference struct {
	Problem, Advice string
	// Input is the input at hand, as a line of a log file.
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
		line, _ := expected.MarshalJSON() // no fact can fail
		d.Expected = string(line)
	}
	return d
}
