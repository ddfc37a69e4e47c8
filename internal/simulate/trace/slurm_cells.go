package trace

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace/table"
	"github.com/allot/allot/internal/timetext"
)

// slurmAmount matches a count or a size. Slurm's units are powers of 1,024, even for a count of nodes.
var slurmAmount = regexp.MustCompile(`^(\d{1,15}(?:\.\d+)?)([KMGTP]?)$`)

// slurmNumber reads an amount. One with no unit is multiplied by bare. An empty one is 0.
func slurmNumber(r *table.Row, column, amount string, bare float64) float64 {
	parts := slurmAmount.FindStringSubmatch(strings.ToUpper(amount))
	if parts == nil {
		if amount != "" {
			r.Failf("%s: expected an amount such as 4 or 16G, got %.40q", column, amount)
		}
		return 0
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // the pattern has checked it
	if parts[2] == "" {
		return number * bare
	}
	return math.Ldexp(number, 10*(1+strings.Index("KMGTP", parts[2])))
}

// slurmQuantity rounds bytes down to the mebibytes that Slurm counts in, and GPUs up to whole devices.
func slurmQuantity(resource string, amount float64) events.Quantity {
	amount = min(amount, 1<<52) // past every limit, and short of overflow
	switch {
	case events.CountsBytes(resource):
		return events.Quantity(amount) / events.MiB * events.MiB
	case resource == events.GPU:
		amount = math.Ceil(amount)
	}
	return events.Quantity(amount * float64(events.Unit))
}

// slurmTime returns 0 for a time that is not known.
func slurmTime(r *table.Row, column string) events.Time {
	if r.IsUnset(column) {
		return 0
	}
	return r.Time(column)
}

// slurmDuration reads [DD-[HH:]]MM:SS, or a bare number of some unit. It returns 0 for one that is not known.
func slurmDuration(r *table.Row, column string, bare events.Duration) events.Duration {
	cell := r.Text(column)
	switch colons := strings.Count(cell, ":"); {
	case r.IsUnset(column):
		return 0
	case colons == 0:
		return bare * events.Duration(r.Integer(column, 0, int(seconds(maxSeconds)/bare)))
	case colons == 1 && !strings.Contains(cell, "-"):
		d, err := timetext.ParseDuration("00:" + cell) // which elsewhere could be hours and minutes
		r.Check(column, err)
		return d
	}
	return r.Duration(column)
}

// slurmCPUSeconds reads cpus times seconds, which may be far more than the longest duration. It returns 0 if that is not known.
func slurmCPUSeconds(r *table.Row, column string) int {
	cell := r.Text(column)
	if r.IsUnset(column) {
		return 0
	}
	if !strings.Contains(cell, ":") {
		return r.Integer(column, 0, 1<<53)
	}
	days, clock, hasDays := strings.Cut(cell, "-")
	if !hasDays {
		return int(slurmDuration(r, column, second) / second)
	}
	wholeDays, err := strconv.ParseUint(days, 10, 32)
	r.Check(column, err)
	rest, err := timetext.ParseDuration(clock)
	r.Check(column, err)
	return int(wholeDays)*24*60*60 + int(rest/second)
}
