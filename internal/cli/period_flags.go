package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/timetext"
)

// periodFlags give the period of a window or a booking.
type periodFlags struct {
	from, until futureFlag
	length      events.Duration
}

func (p *periodFlags) add(cmd *cobra.Command) {
	cmd.Flags().Func("from", "begin at this `TIME`, such as "+timetext.FutureForms+" (default: now)", p.from.set)
	cmd.Flags().Func("until", "end at this `TIME`; +2h counts from now", p.until.set)
	cmd.Flags().Func("for", "end this `DURATION` after it begins, such as 4h", positiveDuration(&p.length, timetext.ParseDurationWithUnit))
	cmd.MarkFlagsMutuallyExclusive("until", "for")
}

// times returns 0 for a time that was not given.
func (p *periodFlags) times(now events.Time) (from, until events.Time, err error) {
	// Views show whole seconds, and it takes a window's exact start to cancel it.
	second := (now + 999) / 1000 * 1000
	if from, err = p.from.time(second, now); err != nil {
		return 0, 0, err
	} else if from == second {
		from = 0
	}
	if p.length > 0 && from == 0 {
		return 0, now.Add(p.length), nil
	} else if p.length > 0 {
		return from, from.Add(p.length), nil
	}
	until, err = p.until.time(second, max(from, now))
	if until != 0 && until <= from {
		local := func(t events.Time) string { return time.UnixMilli(int64(t)).Format(time.DateTime) }
		err = usagef("--until is %s, which is not after --from, %s; to give a length, use --for", local(until), local(from))
	}
	return from, until, err
}
