package cli

import (
	"fmt"
	"io"
	"iter"

	"github.com/spf13/cobra"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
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

  {"time": 1000, "subject": "allot.in.heartbeat.n1", "body": {"resources": {"cpu": 8}}}`,
		Example: "  allot export | allot replay -\n  allot replay inputs.jsonl --config other.yaml",
		Args:    arguments(1, 1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			log.path = args[0]
			_, steps, err := log.replay(cmd)
			if err != nil {
				return err
			}
			return writeEach(cmd, steps, writeDecisions)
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

// replay returns an allocator, which moves on as the steps of the log are taken.
func (l *recordedLog) replay(cmd *cobra.Command) (*allocator.Allocator, iter.Seq2[[]events.Decision, error], error) {
	state := allocator.New()
	config, err := readOptionalConfig(cmd, l.configPath)
	if err != nil {
		return nil, nil, err
	}
	if config != nil {
		state = allocator.NewWithConfig(config)
	}
	return state, func(yield func([]events.Decision, error) bool) {
		for m, err := range past.Cut(logfile.Read(l.path, cmd.InOrStdin()), l.at, wallClock()) {
			if err != nil {
				yield(nil, err)
				return
			}
			in := m.Decode()
			if config != nil && in.Kind == events.InputConfig {
				in.Body = config
			}
			if !yield(state.Step(in), nil) {
				return
			}
		}
	}, nil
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
