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

// MarshalText implements [encoding.TextMarshaler].
func (h Head) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// ParseHead reads what [Head.String] writes.
func ParseHead(text string) (Head, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return Head{}, errors.New("the head is empty, as when the file that keeps it is empty or missing; expected N:HASH")
	}
	number, hash, found := strings.Cut(text, ":")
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
	Input uint64 `json:"input"`
	Head  Head   `json:"head"`
}

// Report says what a successful audit covered, and what it could not.
type Report struct {
	// Head is the last decision that was verified.
	Head Head `json:"head"`
	// Opening is where the audit started. Unless that is the start of the log, what came before is taken on trust.
	Opening Opening `json:"on_trust,omitzero"`
	// Confirmed counts the later checkpoints, each of which matched the log before it.
	Confirmed uint64 `json:"confirmed"`
	// Decided counts the inputs that were decided again. Followed counts those of other rules, whose decisions were only applied.
	Decided    uint64     `json:"decided"`
	Followed   uint64     `json:"followed"`
	OtherRules OtherRules `json:"other_rules,omitzero"`
	// Uncovered counts the inputs after the last decision, which no chain value covers.
	Uncovered uint64 `json:"uncovered"`
	// Undecided counts the inputs at the end of a stream, starting at the first whose decisions are not all stored yet.
	Undecided uint64 `json:"not_decided"`
	// Foreign counts the messages in the decision stream that are not decisions.
	Foreign uint64 `json:"foreign"`
	// Lookalikes counts the foreign messages that have the form of a decision. FirstLookalike is the sequence of the first.
	Lookalikes     uint64 `json:"lookalikes"`
	FirstLookalike uint64 `json:"first_lookalike,omitempty"`
}

// Inputs counts the inputs that were verified.
func (r Report) Inputs() uint64 { return r.Decided + r.Followed }

// Decisions counts the decisions that were verified.
func (r Report) Decisions() uint64 { return r.Head.N - r.Opening.Head.N }

// Difference is the first place where the logs are wrong. Every field but Problem may be empty.
// Any field may contain text from users, so escape it before printing.
type Difference struct {
	Problem string `json:"problem"`
	Advice  string `json:"advice,omitempty"`
	// Input is the input being audited, as a line of a log file.
	Input string `json:"input,omitempty"`
	// Recorded is the decision that the log has at Place, and Expected the one that the input calls for.
	Place    string `json:"at,omitempty"`
	Recorded string `json:"recorded,omitempty"`
	Expected string `json:"expected,omitempty"`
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
