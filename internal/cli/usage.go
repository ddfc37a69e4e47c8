package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/internal/timetext"
	"github.com/allot/allot/projector/ledger"
)

func usageCommand(conn *connection) *cobra.Command {
	var query events.UsageQuery
	var period pastPeriod
	var asCSV, inHours bool
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Count resource-seconds or hours by queue, user or label",
		Long: `Count the resource-seconds that were allocated over a period, by queue and user. An allocation counts
for the time that it ran within the period, whether or not it has ended. The period ends at the log's last input
at the latest. If its start has been trimmed from the log, it starts later, and the output says so.
A TIME with no zone is local, and a plain date means the start of that day.`,
		Example: "  allot usage --since 7d --by label:project\n  allot usage --from 2026-03-01 --to 2026-04-01 --by user --hours --csv > march.csv",
		Args:    arguments(0, 0),
		PreRunE: func(*cobra.Command, []string) error { return events.CheckQuery(&query) },
	}
	v := addViewFlags(cmd)
	v.newLedger, v.sumsRuns = ledger.OfUsage, true
	cmd.RunE = action(func(*cobra.Command, []string) error {
		return v.with(conn, func() (err error) {
			if query.From, query.To, err = period.times(*v.now); err != nil {
				return err
			}
			reply, err := v.Usage(cmd.Context(), query)
			if err != nil {
				return err
			}
			unit := text.Seconds
			if inHours {
				unit = text.Hours
			}
			switch {
			case asCSV:
				cmd.PrintErr(text.UsageTrimmed(reply, time.Local), text.UsageCutShort(reply, query.To, time.Local))
				return show(cmd, text.UsageCSV(reply, unit))
			case inHours && v.asJSON:
				return v.show(text.InHours(reply), nil, nil)
			}
			return v.show(reply, nil, func() string { return text.Usage(reply, unit, time.Local) })
		})
	})
	period.from.add(cmd, "from", "count from this `TIME`, such as "+timetext.PastForms+" (default: the start of the log)")
	period.to.add(cmd, "to", "count up to this `TIME`")
	period.from.addSince(cmd, "count the last `DURATION` before the period's end, such as 90m or 7d, or count from a time", positiveDuration(&query.Since, timetext.ParseDuration))
	cmd.MarkFlagsMutuallyExclusive("from", "since")
	cmd.Flags().StringVar(&query.Queue, "queue", "", "only this `QUEUE`, and those under it")
	cmd.Flags().StringVar(&query.User, "owner", "", "only this `USER`")
	cmd.Flags().Func("by", "add up by `GROUPING`: user, queue or label:KEY (default: each user in each queue)", func(text string) (err error) {
		query.By, err = events.ParseGrouping(text)
		return err
	})
	cmd.Flags().BoolVar(&inHours, "hours", false, "count resource-hours, such as cpu-hours and GiB-hours of memory")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV, with a column for each resource")
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	return cmd
}
