package cli

import (
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/spf13/cobra"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/archive"
	"github.com/allot/allot/internal/logfile"
	"github.com/allot/allot/internal/past"
	"github.com/allot/allot/internal/text"
)

func replayCommand() *cobra.Command {
	var log recordedLog
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Run a log file through the allocator, and print its decisions",
		Long: `Run a log file through the allocator, with no server, and print its decisions as JSON lines.
A log file has one input a line, and - is standard input:

  {"time": 1000, "subject": "allot.in.heartbeat.n1", "body": {"resources": {"cpu": 8}}}

The export of a trimmed log opens with a checkpoint, and is run from there. FILE may also be an archive's folder.`,
		Example: "  allot export | allot replay -\n  allot replay inputs.jsonl --config other.yaml",
		Args:    arguments(1, 1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			log.path = args[0]
			run, err := log.open(cmd)
			if err != nil {
				return err
			}
			return writeEach(cmd, run.steps, writeDecisions)
		}),
	}
	log.addConfigFlag(cmd)
	return cmd
}

// recordedLog is a log file, and perhaps another config to decide it under.
type recordedLog struct {
	path, configPath string
	// at, if it is set, is where the log is cut.
	at events.When
}

func (l *recordedLog) addConfigFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&l.configPath, "config", "", "config `FILE` that is in force from the start of the log, in place of its own")
}

// logRun is a log file on its way through the allocator.
type logRun struct {
	entries iter.Seq2[logfile.Entry, error]
	config  *events.Config
	// state moves on as the steps are taken.
	state *allocator.Allocator
	// opened, if it is set, is told of the checkpoint that the log opens with, before any step.
	opened func(*state.Image) error
}

func (l *recordedLog) open(cmd *cobra.Command) (*logRun, error) {
	config, err := readOptionalConfig(cmd, l.configPath)
	if err != nil {
		return nil, err
	}
	files := logfile.File(l.path, cmd.InOrStdin())
	if isFolder(l.path) {
		files, _, err = archive.Files(l.path)
	}
	run := &logRun{entries: past.Cut(files.Entries(), l.at, wallClock()), config: config, state: allocator.New()}
	if config != nil {
		run.state = allocator.NewWithConfig(config)
	}
	return run, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return path != "-" && err == nil && info.IsDir()
}

// steps yields the decisions of each input.
func (r *logRun) steps(yield func([]events.Decision, error) bool) {
	for e, err := range r.entries {
		if err == nil && e.Checkpoint != nil && r.state.Position().Seq == 0 {
			err = r.startFrom(e)
		}
		if err != nil {
			yield(nil, err)
			return
		}
		if e.Checkpoint == nil && !yield(r.decide(e.Decode()), nil) {
			return
		}
	}
}

func (r *logRun) decide(in events.Input) []events.Decision {
	if r.config != nil && in.Kind == events.InputConfig {
		in.Body = r.config
	}
	return r.state.Step(in)
}

func (r *logRun) startFrom(opening logfile.Entry) (err error) {
	image, problem := opening.Checkpoint.Image, "the checkpoint cannot be used"
	if r.config != nil {
		image.Header.Config, problem = r.config, "the config must keep each queue that holds work at the log's opening checkpoint"
	}
	if r.state, err = allocator.Restore(image); err != nil {
		return fmt.Errorf("%s: %s: %w", opening.Place, problem, err)
	}
	if r.opened == nil {
		return nil
	}
	return r.opened(image)
}

func writeDecisions(w io.Writer, decisions []events.Decision) error {
	for _, d := range decisions {
		line, err := d.MarshalJSON()
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(w, text.SafeJSON(line)); err != nil {
			return err
		}
	}
	return nil
}
