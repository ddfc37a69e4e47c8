package lease

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/allot/allot/events"
)

// Roster is the servers that have been heard from within their term.
type Roster struct {
	// Active is nil if none holds the lease.
	Active   *events.Server
	Standbys []events.Server
}

// Roster reads what the servers last said of themselves. The time is the broker's.
func (l *Lease) Roster(ctx context.Context, now events.Time) (Roster, error) {
	entries, err := l.options.Log.Entries(ctx, l.bucket)
	if err != nil {
		return Roster{}, err
	}
	roster, holder := Roster{Standbys: []events.Server{}}, ""
	var standbys []note
	for _, entry := range entries {
		n := parseNote(entry.Data)
		switch n.Server.Heard = entry.Time; {
		case n.Session == "" || n.Released || entry.Time.Add(events.Duration(time.Duration(n.TermMs)*time.Millisecond)) < now:
		case strings.HasSuffix(entry.Subject, "."+leaseKey):
			roster.Active, holder = &n.Server, n.Home
		default:
			standbys = append(standbys, n)
		}
	}
	for _, n := range standbys {
		if n.Home != holder {
			roster.Standbys = append(roster.Standbys, n.Server)
		}
	}
	slices.SortFunc(roster.Standbys, func(a, b events.Server) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.PID, b.PID)) })
	return roster, nil
}
