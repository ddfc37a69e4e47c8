package trace

import (
	"errors"
	"regexp"
	"slices"

	"github.com/allot/allot/internal/simulate/trace/table"
)

const sacctCommand = "TZ=UTC sacct -a -X -D -P -S now-30days -o JobID,User,Account,Partition,Submit,Eligible,Start,Elapsed,Timelimit,State,ReqTRES,AllocTRES"

// The fields that give one fact, the best first.
var (
	sacctIDs      = []string{"JobID", "JobIDRaw"}
	sacctElapsed  = []string{"ElapsedRaw", "Elapsed"}
	sacctCPUTime  = []string{"CPUTimeRAW", "CPUTime"}
	sacctHeldCPUs = []string{"AllocTRES", "AllocCPUS", "NCPUS"}
	// sacctOfJobs are empty in the row of a step.
	sacctOfJobs = []string{"Partition", "User", "UID", "Timelimit", "TimelimitRaw", "ReqTRES"}
	// Newer versions call Reserved Planned. Each is the time from Eligible to Start, and the CPU ones multiply it by ReqCPUS.
	sacctWait    = []string{"Planned", "Reserved"}
	sacctCPUWait = []string{"PlannedCPURAW", "ResvCPURAW", "PlannedCPU", "ResvCPU"}
)

var sacct = &table.Layout{
	Needs: "for Slurm's history, save the output of: " + sacctCommand,
	Columns: slices.Concat(
		table.Plain("User", "UID", "Account", "Partition", "Cluster"),
		withForm(`\d+([_+.].*)?`, sacctIDs...),
		withForm(`\d{4}-\d\d-\d\dT.*|\d{10}|Unknown|None`, "Submit", "Eligible", "Start", "End"),
		withForm(`[\d-]+:[\d:.]+|[A-Z][A-Za-z_]+|`, "Elapsed", "CPUTime", "Timelimit", "Planned", "Reserved", "PlannedCPU", "ResvCPU"),
		withForm(`[\d.]+K?|`, "ElapsedRaw", "CPUTimeRAW", "PlannedCPURAW", "ResvCPURAW", "AllocCPUS", "NCPUS", "ReqCPUS", "AllocNodes", "NNodes", "ReqNodes"),
		withForm(`\d*|UNLIMITED|Partition_Limit`, "TimelimitRaw"),
		withForm(`[A-Z_]+\+?( by \d+)?`, "State"),
		withForm(`[\d.]+[KMGTP]?[cn?]?|`, "ReqMem"),
		withForm(`.+=.+|`, "AllocTRES", "ReqTRES")),
	Required: [][]string{{"Submit"}, slices.Concat([]string{"Elapsed", "ElapsedRaw", "End"}, sacctCPUTime), append([]string{"ReqTRES", "ReqCPUS"}, sacctHeldCPUs...)},
	FreeText: []string{"JobName", "Constraints", "Comment", "AdminComment", "SystemComment", "Extra", "SubmitLine", "WorkDir", "WCKey", "Container", "StdIn", "StdOut", "StdErr"},
}

func withForm(pattern string, names ...string) []table.Column {
	columns, form := table.Plain(names...), regexp.MustCompile("^(?:"+pattern+")$")
	for i := range columns {
		columns[i].Form = form
	}
	return columns
}

var (
	alignedSacct    = regexp.MustCompile(`(?m)^.*\b(?:JobID|Submit|Elapsed)\b.*\n *-+ -[- ]*$`)
	headerlessSacct = regexp.MustCompile(`^\s*(?:.*\|)?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\|`)
)

// unreadableSacct returns an error if a text is sacct's, in a form that has lost some of what it says.
func unreadableSacct(head string) error {
	switch {
	case alignedSacct.MatchString(head):
		return errors.New("this is sacct's output without -P, which cuts long values short")
	case headerlessSacct.MatchString(head):
		return errors.New("this looks like sacct's output with no header, so its fields are unknown")
	}
	return nil
}
