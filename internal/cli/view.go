package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/internal/timetext"
	"github.com/allot/allot/projector/ledger"
)

// view is the state of a read-only command, which queries either a live cluster or a log file.
type view struct {
	client.Views
	cmd *cobra.Command
	log logSource
	// now is the time up to which ages are measured.
	now    *events.Time
	asJSON bool
	// sumsRuns is set by a view that adds up how long work ran, and so cannot do with a guess.
	sumsRuns bool
	// newLedger is set by a view that needs a ledger to answer from a log file.
	newLedger func() (*ledger.Ledger, error)
}

// newView gives a command the flags that all views share, and makes it call run with the view.
func newView(conn *connection, cmd *cobra.Command, run func(v *view, args []string) error) *cobra.Command {
	v := addViewFlags(cmd)
	cmd.RunE = action(func(_ *cobra.Command, args []string) error {
		return v.with(conn, func() error { return run(v, args) })
	})
	return cmd
}

func addViewFlags(cmd *cobra.Command) *view {
	v := &view{cmd: cmd}
	cmd.Flags().BoolVar(&v.asJSON, "json", false, "print JSON")
	cmd.Flags().StringVar(&v.log.path, "log", "", "look at the end of this log `FILE` or folder, with no server; it may be gzipped, and - is standard input")
	cmd.Flags().Func("at", "look at the moment just after the input at this `SEQ|TIME`, such as 1200, "+timetext.PastForms, func(text string) (err error) {
		v.log.at, err = parseMoment(text, time.Now())
		return err
	})
	v.log.addConfigFlag(cmd)
	return v
}

// with points the view at the log file or the server, and calls query. With --at, ages are measured up to that moment.
func (v *view) with(conn *connection, query func() error) error {
	switch {
	case v.cmd.Flags().Changed("log"):
		if err := v.open(conn); err != nil {
			return err
		}
		return query()
	case v.log.configPath != "":
		return usagef("--config goes with --log; to change a live cluster, use 'allot config apply'")
	}
	return conn.withClient(func(cluster *client.Client) error {
		v.now = new(wallClock())
		v.Views = client.NewViews(clockWatcher{cluster, v.now})
		if v.log.at != "" {
			moment, err := v.At(v.log.at).Now(v.cmd.Context())
			if err != nil {
				return err
			}
			v.Views, v.now = v.At(events.AfterInput(moment.Seq)), &moment.Time
			v.nameMoment(moment.Seq)
		}
		return query()
	})
}

// open points the view at the end of a log file. Its queries are answered by the same code as a server's.
func (v *view) open(conn *connection) error {
	run, err := v.log.open(v.cmd)
	if err != nil {
		return err
	}
	offline, err := v.project(run)
	if err == nil && run.other != nil {
		err = run.other.checkEnd(v.cmd, v.sumsRuns)
	}
	if err != nil {
		return err
	}
	if run.state().Position().Seq == 0 {
		notef(v.cmd, "warning: the log has no inputs; an export that fails can leave an empty file")
	}
	v.log.warnOfResources(v.cmd, run)
	v.now = new(run.state().Position().Time)
	v.Views = client.NewViews(offline.As(conn.user).On(conn.cluster))
	v.nameMoment(run.state().Position().Seq)
	return nil
}

// nameMoment says which moment --at has picked, so that a view of the past is not taken for the present, or for another time.
func (v *view) nameMoment(seq uint64) {
	if v.log.at != "" && !v.asJSON {
		notef(v.cmd, "%s", text.AsOf(v.log.at, seq, *v.now, time.Local))
	}
}

// noteEndBefore says why a list of what came after a time is empty, if that is because a log file ends before then.
func (v *view) noteEndBefore(from events.Time) {
	if v.log.path != "" && from > *v.now {
		notef(v.cmd, "the log reaches only to %s, and the period starts at %s", v.now.Text(), from.Text())
	}
}

// show prints the result of a query, unless the query failed with err.
func (v *view) show(result any, err error, format func() string) error {
	if err != nil {
		return err
	}
	return showResult(v.cmd, v.asJSON, result, format)
}

// wallClock is the current time for a live cluster. The log's own time does not advance while nothing happens.
func wallClock() events.Time { return events.Time(time.Now().UnixMilli()) }

// clockWatcher advances now to the time of each reply, so that ages are right while the log's clock is ahead of the wall clock.
type clockWatcher struct {
	client.Source
	now *events.Time
}

func (w clockWatcher) Ask(ctx context.Context, q events.Query) (events.Reply, error) {
	reply, err := w.Source.Ask(ctx, q)
	if err == nil {
		*w.now = max(*w.now, reply.At().Time)
	}
	return reply, err
}

// showTrial shows what an input would do. If it would be rejected, showTrial returns that as an error, and prints only with --json.
func (v *view) showTrial(result any, rejected *events.Refusal, format func() string) (err error) {
	if rejected == nil || v.asJSON {
		err = v.show(result, nil, format)
	}
	if rejected != nil {
		return fmt.Errorf("it would be rejected: %s", rejected.Message)
	}
	return err
}
