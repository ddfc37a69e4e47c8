package cli

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/allot/allot/internal/simulate/trace"
)

const traceFormats = `A trace is a log in the Standard Workload Format, a pod list of Alibaba's 2023 GPU cluster
trace (with --nodes), or a log file from 'allot export'. It may be gzipped, and - is standard input.`

func addNodesFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "nodes", "", "CSV `FILE` of the nodes for a pod list")
}

func readTrace(cmd *cobra.Command, path, nodesPath string) (*trace.Trace, error) {
	t, err := trace.Read(path, cmd.InOrStdin())
	switch {
	case err != nil || nodesPath == "":
		return t, err
	case t.Format != trace.PodList:
		return nil, usagef("--nodes goes with a pod list, and %s has nodes of its own", path)
	}
	return t, t.AddNodes(nodesPath)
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
