package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot/allot/events"
)

// SuspectMillis is how long a failed start counts against its node.
const SuspectMillis = 3_600_000

// SetAsides has until when the last two nodes were set aside for one user's requests, the later first.
type SetAsides struct {
	User  string         `json:"user"`
	Until [2]events.Time `json:"until"`
}

// HadTwoSetAside reports whether two nodes have been set aside for a user's requests, both until after some recent time.
func (s *State) HadTwoSetAside(user string, at events.Time) bool {
	return s.setAsides[user].Until[1] > at
}

func (s *State) countSetAside(aside *events.SetAside) {
	maps.DeleteFunc(s.setAsides, func(_ string, past SetAsides) bool { return !s.stillCount(past) })
	user := aside.Request.User()
	s.setAsides[user] = SetAsides{user, [2]events.Time{aside.Until, s.setAsides[user].Until[0]}}
}

func (s *State) stillCount(past SetAsides) bool { return past.Until[0] >= s.Now-SuspectMillis }

func (s *State) setAsideImages() []SetAsides {
	var images []SetAsides
	for _, past := range s.setAsides {
		if s.stillCount(past) {
			images = append(images, past)
		}
	}
	slices.SortFunc(images, func(a, b SetAsides) int { return cmp.Compare(a.User, b.User) })
	return images
}

// restoreSetAsides replaces whatever restoring the nodes has counted.
func (s *State) restoreSetAsides(images []SetAsides) {
	clear(s.setAsides)
	for _, past := range images {
		s.setAsides[past.User] = past
	}
}
