package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/projector/ledger"
)

func usageCommand(conn *connection) *cobra.Command {
	var query events.UsageQuery
	var asCSV bool
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Count resource-seconds by queue and user",
		Long: `Count the resource-seconds that were allocated over a period, by queue and user. An allocation counts
for the time that it ran within the period, whether or not it has ended. The period ends at the log's last input
at the latest. If its start has been trimmed from the log, it starts later, and the output says so.
A TIME is in RFC 3339 or Unix milliseconds. With no zone it is local, and a plain date means the start of that day.`,
		Example: "  allot usage --since 7d --by label:project\n  allot usage --from 2026-03-01 --to 2026-04-01 --csv > march.csv",
		Args:    arguments(0, 0),
		PreRunE: func(*cobra.Command, []string) error { return events.CheckQuery(&query) },
	}
	v := addViewFlags(cmd)
	v.newLedger = ledger.OfUsage
	cmd.RunE = action(func(*cobra.Command, []string) error {
		return v.with(conn, func() error {
			reply, err := v.Usage(cmd.Context(), query)
			if err == nil && asCSV {
				cmd.PrintErr(text.UsageTrimmed(reply, time.Local))
				return show(cmd, text.UsageCSV(reply))
			}
			return v.show(reply, err, func() string { return text.Usage(reply, time.Local) })
		})
	})
	addPeriodFlags(cmd, &query)
	cmd.Flags().StringVar(&query.Queue, "queue", "", "only this `QUEUE`, and those under it")
	cmd.Flags().StringVar(&query.User, "owner", "", "only this `USER`")
	cmd.Flags().Func("by", "add up by `GROUPING`: user, queue or label:KEY (default: each user in each queue)", func(text string) (err error) {
		query.By, err = events.ParseGrouping(text)
		return err
	})
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV, with exact amounts")
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	return cmd
}

func addPeriodFlags(cmd *cobra.Command, query *events.UsageQuery) {
	cmd.Flags().Func("from", "count from this `TIME`, and not from the start of the log", func(text string) (err error) {
		query.From, err = parseTime(text, time.Local)
		query.From = max(query.From, 0) // no log starts earlier
		return err
	})
	// In a query, a 0 for either of these means the whole log, so the flags refuse it.
	cmd.Flags().Func("to", "count up to this `TIME`", func(text string) (err error) {
		query.To, err = parseTime(text, time.Local)
		if err == nil && query.To <= 0 {
			err = errors.New("no log starts before that")
		}
		return err
	})
	cmd.Flags().Func("since", "count the last `DURATION` before the period's end, such as 90m or 7d", func(text string) (err error) {
		query.Since, err = parseDuration(text)
		if err == nil && query.Since == 0 {
			err = errors.New("it must be more than 0")
		}
		return err
	})
	cmd.MarkFlagsMutuallyExclusive("from", "since")
}
