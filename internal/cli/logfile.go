package cli

import (
	"fmt"
	"iter"
	"os"

	"github.com/spf13/cobra"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit"
	"github.com/allot/allot/internal/journal/archive"
	"github.com/allot/allot/internal/journal/logfile"
	"github.com/allot/allot/projector"
	"github.com/allot/allot/projector/past"
)

// logSource is a log file or an archive, and optionally another config to decide it under.
type logSource struct {
	path, configPath string
	// at, if it is set, is where the log is cut.
	at events.When
}

func (l *logSource) addConfigFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&l.configPath, "config", "", "decide the whole log under this config `FILE`, instead of the configs in it")
}

// logRun is one pass of a log file through the allocator.
type logRun struct {
	entries iter.Seq2[logfile.Entry, error]
	// other is set if there is another config to decide the log under.
	other *otherConfig
	// older is set for a folder.
	older *audit.OlderSteps
	// own is the state under the log's own configs. It advances as steps are consumed.
	own *allocator.Allocator
	// opened, if set, is called before any step with the checkpoint that the log opens with.
	opened func(*state.Image) error
}

func (l *logSource) open(cmd *cobra.Command) (*logRun, error) {
	config, err := readOptionalConfig(cmd, l.configPath)
	if err != nil {
		return nil, err
	}
	files := archive.File(l.path, cmd.InOrStdin())
	run := &logRun{own: allocator.New()}
	if isFolder(l.path) {
		var decisions logfile.Files
		files, decisions, err = archive.Files(l.path)
		run.older = audit.NewOlderSteps(decisions)
	}
	run.entries = past.Cut(files.Entries(), l.at, wallClock(), func() allocator.Clock { return run.state().Clock() })
	if config != nil {
		run.other = newOtherConfig(config, l)
	}
	return run, err
}

// state is the state that the steps lead to.
func (r *logRun) state() *allocator.Allocator {
	if r.other != nil {
		return r.other.state
	}
	return r.own
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return path != "-" && err == nil && info.IsDir()
}

// steps yields the decisions of each input.
func (r *logRun) steps(yield func([]events.Decision, error) bool) {
	if r.older != nil {
		defer r.older.Close()
	}
	for e, err := range r.entries {
		if err == nil && e.Checkpoint != nil && r.own.Position().Seq == 0 {
			err = r.startFrom(e)
		}
		if err != nil {
			yield(nil, err)
			return
		}
		if e.Checkpoint != nil {
			continue
		}
		if decisions, err := r.decide(e); !yield(decisions, err) || err != nil {
			return
		}
	}
}

func (r *logRun) decide(e logfile.Entry) ([]events.Decision, error) {
	in := e.Decode()
	decisions, err := r.decideAsLogged(in)
	if err != nil || r.other == nil {
		return decisions, err
	}
	return r.other.decide(e.Place, in, decisions)
}

func (r *logRun) decideAsLogged(in events.Input) ([]events.Decision, error) {
	if r.older != nil {
		if recorded, followed, err := r.older.Follow(r.own, in); followed || err != nil {
			return recorded, err
		}
	}
	return r.own.Step(in), nil
}

func (r *logRun) startFrom(opening logfile.Entry) (err error) {
	image := opening.Checkpoint.Image
	r.own, err = allocator.Restore(image)
	if err != nil {
		return fmt.Errorf("%s: the checkpoint cannot be used: %w", opening.Place, err)
	}
	if r.other != nil {
		if image, err = r.other.startFrom(*image); err != nil {
			return fmt.Errorf("%s: the config must keep each queue that holds work at the log's opening checkpoint: %w", opening.Place, err)
		}
	}
	if r.opened == nil {
		return nil
	}
	return r.opened(image)
}

// ledgerBatch is how many decisions of a log file are recorded at once.
const ledgerBatch = 10_000

// project runs through a log file, and returns a projector of its final state, with a ledger if the view needs one.
func (v *view) project(run *logRun) (*projector.Projector, error) {
	if v.newLedger == nil {
		for _, err := range run.steps {
			if err != nil {
				return nil, err
			}
		}
		return projector.Offline(run.state()), nil
	}
	l, err := v.newLedger() // it is in memory, so it need not be closed
	if err != nil {
		return nil, err
	}
	run.opened = l.Begin
	if err := recordSteps(run.steps, l.Record); err != nil {
		return nil, err
	}
	p := projector.Offline(run.state())
	p.SetLedger(l)
	return p, nil
}

func recordSteps(steps iter.Seq2[[]events.Decision, error], record func([]events.Decision) error) error {
	var batch []events.Decision
	for decisions, err := range steps {
		batch = append(batch, decisions...)
		if err == nil && len(batch) >= ledgerBatch {
			err, batch = record(batch), batch[:0]
		}
		if err != nil {
			return err
		}
	}
	return record(batch)
}
