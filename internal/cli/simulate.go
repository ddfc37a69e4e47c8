package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/config/configfile"
	"github.com/allot/allot/internal/simulate"
	"github.com/allot/allot/internal/simulate/plot"
	"github.com/allot/allot/internal/simulate/trace"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/internal/timetext"
)

type simulator struct {
	conn                  *connection
	nodesPath, plotPath   string
	configPaths, requests []string
	period                pastPeriod
	fill                  float64
	seed                  uint64
	forecastEvery         int
	noEstimates, asJSON   bool
}

func simulateCommand(conn *connection) *cobra.Command {
	s := simulator{conn: conn}
	cmd := &cobra.Command{
		Use:   "simulate TRACE",
		Short: "Run a trace in simulated time, and compare configs",
		Long: `Run a trace through the allocator in simulated time, with no server, once for each config.
Print the waits, slowdown, utilisation and preemptions, in all and for each queue,
beside the real waits if the trace has them. A job that never starts waits until the end.

With --from, a log is simulated from its real state at that moment, when the config takes effect.

` + traceFormats,
		Example: `  allot simulate KTH-SP2.swf --config fifo.yaml --config short.yaml --plot kth.svg
  allot simulate pods.csv --nodes nodes.csv --config defrag.yaml --fill 1.3 --seed 1
  allot export | allot simulate - --config current.yaml --config proposed.yaml
  allot simulate log.jsonl --config proposed.yaml --from -6h --request ann/train`,
		Args: arguments(1, 1),
		RunE: action(func(cmd *cobra.Command, args []string) error { return s.run(cmd, args[0]) }),
	}
	flags := cmd.Flags()
	addNodesFlag(cmd, &s.nodesPath)
	flags.StringArrayVar(&s.configPaths, "config", nil, "config `FILE` to try (repeatable; default: a log file's own, or the default config)")
	s.period.from.add(cmd, "from", "start at this `TIME`, from a log's real state")
	s.period.to.add(cmd, "to", "stop at this `TIME`; waits that have not ended count until then")
	flags.StringArrayVar(&s.requests, "request", nil, "also report the wait and the outcome of the request with this `ID` (repeatable)")
	flags.Float64Var(&s.fill, "fill", 0, "run the packing test: offer pods that ask for `X` times the GPUs, and end none")
	flags.Uint64Var(&s.seed, "seed", 1, "`N` that picks the pods of --fill, and their order")
	flags.BoolVar(&s.noEstimates, "no-estimates", false, "hide the jobs' estimates from the allocator; run times stay as they are")
	flags.IntVar(&s.forecastEvery, "forecasts", 0, "compare real starts with those expected at submission; --forecasts=`N` samples one in N of the jobs that wait")
	flags.Lookup("forecasts").NoOptDefVal = "1"
	flags.StringVar(&s.plotPath, "plot", "", "draw use and backlog over time to this SVG `FILE`")
	flags.BoolVar(&s.asJSON, "json", false, "print JSON")
	return cmd
}

func (s *simulator) run(cmd *cobra.Command, path string) error {
	switch fills := cmd.Flags().Changed("fill"); {
	case fills && !(s.fill > 0):
		return usagef("--fill must be above 0, such as 1.3")
	case !fills && cmd.Flags().Changed("seed"):
		return usagef("--seed goes with --fill; nothing else is random")
	case cmd.Flags().Changed("forecasts") && s.forecastEvery < 1:
		return usagef("--forecasts=N samples one in N of the jobs that wait, so N must be 1 or more")
	}
	configs, err := s.readConfigs(cmd)
	if err != nil {
		return err
	}
	t, err := s.read(cmd, path)
	if err != nil {
		return err
	}
	runs, err := s.runsOf(cmd, configs, t)
	if err != nil {
		return err
	}
	if len(runs) == 0 {
		recorded := t.Opening != nil || slices.ContainsFunc(t.Entries, func(e trace.Entry) bool { return e.Body.Kind() == events.InputConfig })
		runs = []simulate.Options{{Name: text.Pick(recorded, "recorded", "default")}}
	}
	played := make([]*simulate.Run, len(runs))
	for i, options := range runs {
		if played[i], err = s.play(cmd, t, options); err != nil {
			return err
		}
	}
	results := simulate.Compare(played...)
	if err := showResult(cmd, s.asJSON, results, func() string { return simulationReport(results, t) }); err != nil {
		return err
	}
	return s.plot(results)
}

func (s *simulator) read(cmd *cobra.Command, path string) (*trace.Trace, error) {
	// What the flags mean depends on the trace's clock, so they are checked once that has been read.
	t, err := readTrace(cmd, path, s.nodesPath, trace.Period{From: s.period.from.at, To: s.period.to.at})
	if err != nil {
		return nil, err
	}
	if err := s.prepare(t, path); err != nil {
		return nil, err
	}
	last := t.Last()
	if last < timetext.LeastMillis {
		if err := cmp.Or(countFromZero(&s.period.from, t.Format), countFromZero(&s.period.to, t.Format)); err != nil {
			return nil, err
		}
	}
	if _, _, err := s.period.times(last); err != nil {
		return nil, err
	}
	t.Period = trace.Period{From: s.period.from.at, To: s.period.to.at}
	if err := t.CheckPeriod(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// countFromZero reads a flag again, for a trace whose clock starts at 0. A log's times are milliseconds, and the others' are not.
func countFromZero(f *pastFlag, format trace.Format) error {
	if !f.given() || f.at < timetext.LeastMillis && (format == trace.LogFile || f.unclear == nil) {
		return nil
	}
	offset, err := timetext.ParseDurationWithUnit(f.text)
	if err != nil || format == trace.LogFile {
		return usagef("--%s %s: the trace counts its time from 0; give %s", f.name, f.text, text.Pick(format == trace.LogFile, "milliseconds, as its lines do", "a duration from then, such as 90s or 2d"))
	}
	f.at = events.Time(0).Add(offset)
	return nil
}

func (s *simulator) play(cmd *cobra.Command, t *trace.Trace, options simulate.Options) (*simulate.Run, error) {
	if t.Format == trace.SWF && options.Config != nil && options.Config.Calculator == events.CalculatorMemory {
		notef(cmd, "warning: %s has calculator: memory, under which cpu never blocks, and these jobs ask only for cpu: nothing will wait", options.Name)
	}
	bar := newProgressBar(len(t.Entries), text.Safe(options.Name))
	defer func() { _ = bar.Finish() }() // a bar that cannot be drawn harms nothing
	options.User, options.Progress = s.conn.user, func(n int) { _ = bar.Set(n) }
	options.NoEstimates, options.ForecastEvery = s.noEstimates, s.forecastEvery
	for _, id := range s.requests {
		options.Requests = append(options.Requests, s.conn.requestID(id))
	}
	queued := withQueues(cmd, t, &options)
	return simulate.Play(queued, options)
}

func (s *simulator) readConfigs(cmd *cobra.Command) (configs []*configfile.File, _ error) {
	for _, path := range s.configPaths {
		file, err := readConfig(cmd, path)
		if err != nil {
			return nil, err
		}
		configs = append(configs, file)
	}
	return configs, nil
}

// runsOf returns a run for each config, once its resources have been checked against the trace's nodes.
func (s *simulator) runsOf(cmd *cobra.Command, configs []*configfile.File, t *trace.Trace) (runs []simulate.Options, _ error) {
	nodes := inventoryOfTrace(t)
	for i, file := range configs {
		if err := new(resourceCheck).run(cmd, file, nodes); err != nil {
			return nil, err
		}
		runs = append(runs, simulate.Options{Name: s.configPaths[i], Config: file.Config})
	}
	return runs, nil
}

// prepare checks that a table has nodes, and gives a pod list its times, from the packing test or from the file.
func (s *simulator) prepare(t *trace.Trace, path string) error {
	switch {
	case t.Format != trace.PodList && s.fill > 0:
		return usagef("--fill goes with a pod list, and %s is not one", path)
	case !t.Format.HasNodes() && s.nodesPath == "":
		return usagef("%s has only jobs; give its nodes with --nodes", path)
	case t.Unfit != nil:
		return fmt.Errorf("%s: %w", path, t.Unfit)
	case t.Format != trace.PodList:
		return nil
	case s.fill > 0:
		return t.Fill(s.fill, s.seed)
	}
	if err := t.AtRecordedTimes(); err != nil {
		return fmt.Errorf("%s: %w; --fill runs a list without times", path, err)
	}
	return nil
}

func (s *simulator) plot(results []*simulate.Result) error {
	if s.plotPath == "" {
		return nil
	}
	var svg bytes.Buffer
	if err := plot.Write(&svg, results); err != nil {
		return err
	}
	return os.WriteFile(s.plotPath, svg.Bytes(), 0o666)
}
