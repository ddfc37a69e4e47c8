package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit/drift"
	"github.com/allot/allot/internal/journal/logfile"
	"github.com/allot/allot/internal/text"
)

// otherConfig decides a log under the config of --config, for as long as the log's inputs hold under it.
type otherConfig struct {
	config *events.Config
	state  *allocator.Allocator
	watch  *drift.Watch
	// simulate is the command that answers where the log cannot.
	simulate string
	// goesOn is set by replay, whose decisions are the right ones for the inputs even after a drift.
	goesOn bool
}

func newOtherConfig(config *events.Config, log *logSource) *otherConfig {
	return &otherConfig{
		config: config, state: allocator.NewWithConfig(config), watch: drift.NewWatch(),
		simulate: text.Shell("allot", "simulate", log.path, "--config", log.configPath),
	}
}

// startFrom restores a checkpoint under the config, and returns it as restored.
func (o *otherConfig) startFrom(image state.Image) (*state.Image, error) {
	image.Header.Config = o.config
	restored, err := allocator.Restore(&image)
	if err != nil {
		return nil, err
	}
	o.state = restored
	o.watch.Open(&image)
	return &image, nil
}

// decide decides an input, given its decisions under the log's own configs.
func (o *otherConfig) decide(at logfile.Place, in events.Input, logged []events.Decision) ([]events.Decision, error) {
	if in.Kind == events.InputConfig {
		in.Body = o.config
	}
	decisions := o.state.Step(in)
	o.watch.Step(at, in, o.state.Position().Time, logged, decisions)
	if found := o.watch.Found(); found != nil && !o.goesOn {
		return nil, o.refusal(found)
	}
	return decisions, nil
}

// checkEnd says whether a view of the final state would be true. sumsRuns is as in [view].
func (o *otherConfig) checkEnd(cmd *cobra.Command, sumsRuns bool) error {
	if found := o.watch.End(); found != nil {
		return o.refusal(found)
	}
	outrun := o.watch.Outrun()
	if len(outrun) == 0 {
		return nil
	}
	unknown := fmt.Sprintf("under the other config, %s would have run for longer than the log shows, and might have ended", outrun[0])
	if len(outrun) > 1 {
		unknown += fmt.Sprintf(", as might %s", text.Count(len(outrun)-1, "other allocation"))
	}
	if sumsRuns {
		return fmt.Errorf("%s\nTo estimate what would have happened, run: %s", unknown, o.simulate)
	}
	notef(cmd, "allot: %s. This view takes such work to run on; see also: %s", unknown, o.simulate)
	return nil
}

func (o *otherConfig) refusal(d *drift.Drift) error {
	err := fmt.Errorf("%w\nFrom there on, the log does not say what would have happened. To find out, run: %s", d, o.simulate)
	if !o.watch.Recorded() {
		err = fmt.Errorf("%w\nIf you wrote the log for this config, make the config its first line, and leave out --config", err)
	}
	return err
}

// warn names the drift, if there was one.
func (o *otherConfig) warn(cmd *cobra.Command) {
	if found := o.watch.End(); found != nil {
		report(cmd, fmt.Errorf("warning: %w", o.refusal(found)))
	}
}
