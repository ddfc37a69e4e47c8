package lease

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/allot/allot/events"
)

// maxStandbys bounds the keys that are read, since senders can add any number by their reply subjects.
const maxStandbys = 256

// Roster lists the servers that have written their key within their lease duration.
type Roster struct {
	// Active is nil if none holds the lease.
	Active   *events.Server
	Standbys []events.Server
}

// Roster reads the servers' keys. now is the broker's time.
func (l *Lease) Roster(ctx context.Context, now events.Time) (Roster, error) {
	// The last pattern finds standbys of the release with rules 1. Their keys have no secret, so stored acks can push them past the limit.
	entries, err := l.options.Log.Entries(ctx, l.bucket, maxStandbys, leaseKey, l.copyKey(), standbyPrefix+l.secret+".*", standbyPrefix+"*")
	if err != nil {
		return Roster{}, err
	}
	roster := Roster{Standbys: []events.Server{}}
	holder, live := parseEntry(entries[leaseKey], now)
	if holder.Session == "" {
		holder, live = parseEntry(entries[l.copyKey()], now)
	}
	if live {
		roster.Active = &holder.Server
	}
	for key, entry := range entries {
		if r, waiting := parseEntry(entry, now); strings.HasPrefix(key, standbyPrefix) && waiting && (!live || r.Identity != holder.Identity) {
			roster.Standbys = append(roster.Standbys, r.Server)
		}
	}
	slices.SortFunc(roster.Standbys, func(a, b events.Server) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.PID, b.PID)) })
	return roster, nil
}

// parseEntry parses a server's key, and reports whether it is neither released nor expired.
func parseEntry(entry events.Message, now events.Time) (r record, live bool) {
	r = parseRecord(entry.Data)
	r.Server.Heard = entry.Time
	return r, r.Session != "" && !r.Released && entry.Time.Add(events.Duration(time.Duration(r.DurationMs)*time.Millisecond)) >= now
}
