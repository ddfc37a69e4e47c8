package cli

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/allot/allot/internal/audit"
	"github.com/allot/allot/internal/journal/archive"
	"github.com/allot/allot/internal/simulate"
	"github.com/allot/allot/internal/simulate/trace"
)

const traceFormats = `A trace is one of these. It may be gzipped, and - is standard input.

  - a CSV table of jobs, with the columns submit and duration, any of id, user, queue, count,
    gang, priority, estimate, partition and start, and one for each resource, such as cpu
  - the output of Slurm's sacct -P, with its header
  - a pod list of Alibaba's 2023 GPU cluster trace
  - a log in the Standard Workload Format
  - a log file from 'allot export', or the folder of an archive or of 'allot export --out'

The first three take their nodes from --nodes: a CSV table with the column name, any of count and
partition, and one for each resource; the output of sinfo -N -o '%N|%R|%c|%m|%G'; or Alibaba's list.`

func addNodesFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "nodes", "", "CSV `FILE` of the nodes, for a trace that has none of its own")
}

// readTrace reads a trace and its nodes, and says what was assumed about them.
func readTrace(cmd *cobra.Command, path, nodesPath string, period trace.Period) (_ *trace.Trace, err error) {
	var nodes *trace.Nodes
	if nodesPath != "" {
		if nodes, err = trace.ReadNodes(nodesPath); err != nil {
			return nil, err
		}
	}
	var t *trace.Trace
	if isFolder(path) {
		t, err = readArchive(path, period)
	} else {
		t, err = trace.Read(path, cmd.InOrStdin(), nodes, period)
	}
	switch {
	case err != nil:
		return nil, err
	case nodes != nil && t.Format.HasNodes():
		return nil, usagef("--nodes goes with a table of jobs, and %s has nodes of its own", path)
	}
	printNotes(cmd, "", t.Notes)
	return t, nil
}

func readArchive(folder string, period trace.Period) (*trace.Trace, error) {
	inputs, decisions, err := archive.Files(folder)
	if err != nil {
		return nil, err
	}
	older := audit.NewOlderSteps(decisions)
	defer older.Close()
	return trace.ReadLog(folder, inputs.Entries(), older.Follow, period)
}

func printNotes(cmd *cobra.Command, prefix string, notes trace.Notes) {
	for _, note := range notes {
		notef(cmd, "note: %s%s", prefix, note)
	}
}

// withQueues returns the trace for one run, in which a table's jobs have queues that the run's config has. A run with no config gets one that has them all.
func withQueues(cmd *cobra.Command, t *trace.Trace, run *simulate.Options) *trace.Trace {
	if run.Config == nil {
		t, run.Config = t.Unconfigured()
		printNotes(cmd, "", t.Notes)
		return t
	}
	t = t.Under(run.Config, run.User)
	printNotes(cmd, run.Name+": ", t.Notes)
	return t
}

// newProgressBar returns a bar that is drawn only on a terminal.
func newProgressBar(total int, description string) *progressbar.ProgressBar {
	return progressbar.NewOptions(total,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetDescription(description),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish())
}
