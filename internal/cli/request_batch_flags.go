package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/timetext"
)

// addBatchFlags adds the flags for arrays, dependencies, failures, time limits and labels.
func (f *requestFlags) addBatchFlags(cmd *cobra.Command) {
	r, flags := &f.given, cmd.Flags()
	flags.Func("array", "`INDEXES` to run, in place of --count, such as 0-99 or 1,5,10-20; 0-99%8 also sets --max-running", f.array)
	flags.IntVar(&r.MaxRunning, "max-running", 0, "run at most `N` allocations at once")
	addAfterFlag(cmd, &r.After)
	flags.Func("begin", "start no earlier than this `TIME`, such as "+timetext.FutureForms, f.begin.set)
	flags.IntVar(&r.Retries, "retries", 0, "run an index that fails again, up to `N` times")
	flags.Func("time", "stop an allocation that has run for this `DURATION`, such as 90m, 02:00:00 or 1-12:00:00", func(value string) (err error) {
		r.MaxRun, err = timetext.ParseDurationWithUnit(value)
		return err
	})
	flags.BoolVar(&r.RequeueAtMaxRun, "requeue-at-time", false, "at its time limit, have the work wait to run again instead of failing")
	flags.Func("grace", "`DURATION` that the work needs to stop, once it is told to (default: the cluster's)", func(value string) error {
		grace, err := timetext.ParseDuration(value)
		r.Grace = &grace
		return err
	})
	addLabelFlag(cmd, &r.Labels, "`KEY=VALUE` to keep with the request, to filter and group by (repeatable)")
}

func (f *requestFlags) array(value string) error {
	list, limit, limited := strings.Cut(value, "%")
	if f.given.Indexes != "" {
		return errors.New("it is given twice; list all the indexes in one, as in 1,5,10-20")
	}
	indexes, err := events.ParseIndexes(list)
	if err != nil {
		return err
	}
	f.given.Indexes = indexes.String()
	if f.arrayLimit, err = strconv.Atoi(strings.TrimSpace(limit)); limited && (err != nil || f.arrayLimit < 1) {
		return errors.New("after the % comes how many may run at once, 1 or more")
	}
	return nil
}

// finishBatch fills in the keys that depend on several flags, or on the time.
func (f *requestFlags) finishBatch(cmd *cobra.Command, r *events.Request, now events.Time) (err error) {
	if r.Indexes != "" && !cmd.Flags().Changed("count") {
		r.Count = 0
	}
	if f.arrayLimit > 0 {
		if cmd.Flags().Changed("max-running") && r.MaxRunning != f.arrayLimit {
			return usagef("--array ends in %%%d, and --max-running is %d; give just one of them", f.arrayLimit, r.MaxRunning)
		}
		r.MaxRunning = f.arrayLimit
	}
	r.NotBefore, err = f.begin.time(now, now)
	if r.NotBefore != 0 && r.NotBefore.Add(events.Duration(time.Minute)) < now { // no error, so that a script can be run again
		notef(cmd, "allot: --begin %s has passed, so it does not hold the request back", f.begin)
	}
	return err
}

func addAfterFlag(cmd *cobra.Command, after *[]events.Dependency) {
	const usage = "wait until this `REQUEST` has completed; with :failure after it, until it has ended otherwise; with :any, until it has ended (repeatable)"
	cmd.Flags().Func("after", usage, func(list string) error {
		for _, item := range splitValues(list) {
			dependency := parseDependency(item)
			if dependency.Request == "" { // an unset shell variable must not start the work early
				return errors.New("expected a request, as in prepare, joe/prepare or prepare:any")
			}
			*after = append(*after, dependency)
		}
		return nil
	})
}

// parseDependency reads ID[:CONDITION]. An id may have colons, so only a known condition is cut from its end.
func parseDependency(text string) events.Dependency {
	if colon := strings.LastIndexByte(text, ':'); colon >= 0 {
		switch on := events.Condition(strings.ToLower(text[colon+1:])); on {
		case events.OnSuccess, events.OnFailure, events.OnAny:
			return events.Dependency{Request: text[:colon], On: on}
		}
	}
	return events.Dependency{Request: text}
}

func addLabelFlag(cmd *cobra.Command, labels *events.Map[string], usage string) {
	cmd.Flags().Func("label", usage, func(pair string) error {
		key, value, ok := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		if !ok || key == "" {
			return errors.New("expected KEY=VALUE, such as project=vision")
		}
		if _, again := (*labels)[key]; again {
			return fmt.Errorf("%s is given twice", key)
		}
		if *labels == nil {
			*labels = events.Map[string]{}
		}
		(*labels)[key] = strings.TrimSpace(value)
		return nil
	})
}
