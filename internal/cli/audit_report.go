package cli

import (
	"errors"

	"github.com/allot/allot/internal/audit"
	"github.com/allot/allot/internal/text"
)

// auditResult is what audit --json prints. Only an audit that passed has a report, and so a head.
type auditResult struct {
	Passed bool `json:"passed"`
	*audit.Report
	Inputs    *uint64 `json:"inputs,omitempty"`
	Decisions *uint64 `json:"decisions,omitempty"`
	// Error says why the audit failed. Difference is set too if the logs could be read, and are wrong.
	Error      string            `json:"error,omitempty"`
	Difference *audit.Difference `json:"difference,omitempty"`
}

func newAuditResult(r audit.Report, err error) auditResult {
	if err != nil {
		difference, _ := errors.AsType[*audit.Difference](err)
		return auditResult{Error: err.Error(), Difference: difference}
	}
	return auditResult{Passed: true, Report: &r, Inputs: new(r.Inputs()), Decisions: new(r.Decisions())}
}

// text returns the result for people. args are the audit's own.
func (r auditResult) text(args []string) string {
	switch {
	case r.Passed:
		return auditReport(*r.Report, otherReleaseCommands(r.OtherRules, args))
	case r.Difference != nil:
		return differenceReport(r.Difference)
	}
	return ""
}

// auditReport says what an audit has and has not covered. Its last line is the head. commands come from otherReleaseCommands.
func auditReport(r audit.Report, commands []string) string {
	var p text.Page
	count := func(n uint64, noun string) string { return text.Count(int(n), noun) }
	note := func(label string, n uint64, noun, rest string, args ...any) {
		if n > 0 {
			p.Linef("  %-12s%s"+rest, append([]any{label, count(n, noun)}, args...)...)
		}
	}
	p.Linef("No difference in %s and %s.", count(r.Inputs(), "input"), count(r.Decisions(), "decision"))
	note("ON TRUST", r.Opening.Input, "input", " and %s before those: the log opens with a checkpoint of them, which only an audit of the archive can confirm",
		count(r.Opening.Head.N, "decision"))
	note("decided", r.Decided, "input", " again, with the same result")
	note("followed", r.Followed, "input", " of another rules version, from input %d to %d: not decided again, and checked for chain and invariants only",
		r.OtherRules.First, r.OtherRules.Last)
	if r.OtherRules.Input != 0 {
		p.Linef("%14sTo decide them again, with the release that has rules version %d as $ALLOT:", "", r.OtherRules.Rules)
		for _, command := range commands {
			p.Linef("%16s%s", "", command)
		}
	}
	note("confirmed", r.Confirmed, "checkpoint", " on the way, in state, chain and input hash")
	note("foreign", r.Foreign, "message", " in the decision stream, skipped")
	note("WARNING", r.Lookalikes, "foreign message", " with the form of a decision, first at sequence %d: see who may write to the stream", r.FirstLookalike)
	note("uncovered", r.Uncovered, "silent input", " after the last decision, which no chain value covers yet")
	note("NOT DECIDED", r.Undecided, "input", " at the end, from input %d: the server is behind or down, or the decisions were cut", r.Opening.Input+r.Inputs()+1)
	p.Linef("%s", r.Head)
	return p.String()
}

// differenceReport says why an audit failed.
func differenceReport(d *audit.Difference) string {
	var p text.Page
	p.Linef("First difference: %s", d.Problem)
	recorded := text.Pick(d.Recorded == "" && d.Expected != "", "nothing", d.Recorded)
	for _, row := range [][2]string{{"input", d.Input}, {"recorded", recorded}, {"expected", d.Expected}, {"at", d.Place}} {
		if row[1] != "" {
			p.Linef("  %-10s%s", row[0], row[1])
		}
	}
	if d.Advice != "" {
		p.Linef("%s", d.Advice)
	}
	return p.String()
}
