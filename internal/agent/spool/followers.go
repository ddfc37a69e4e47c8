package spool

import (
	"slices"
	"time"
)

const (
	// followerPatience is how long after a follower's last query output is still kept for it.
	followerPatience = 3 * time.Second
	mostFollowers    = 16
)

// followers are the readers of an entry that wait for more. Id 0 stands for any, until another asks.
type followers []follower

type follower struct {
	id     uint32
	offset int64
	until  time.Time
}

func (all *followers) note(id uint32, offset int64) {
	now := time.Now()
	*all = slices.DeleteFunc(*all, func(f follower) bool { return f.id == id || f.id == 0 || f.until.Before(now) })
	if len(*all) < mostFollowers {
		*all = append(*all, follower{id, offset, now.Add(followerPatience)})
	}
}

// waitFor returns how long some follower may yet ask for output before an offset.
func (all followers) waitFor(offset int64) (wait time.Duration) {
	for _, f := range all {
		if f.offset < offset {
			wait = max(wait, time.Until(f.until))
		}
	}
	return wait
}
