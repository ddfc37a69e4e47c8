package ledger

import (
	"context"
	"slices"

	"github.com/allot/allot/events"
)

// StoryNumbers returns the n of each decision in the latest story of an id, as of a moment. It decodes none of them.
func (l *Ledger) StoryNumbers(ctx context.Context, at events.Moment, story *events.Story) (numbers []uint64, err error) {
	var after uint64
	if story.Earlier != 0 {
		after = story.Accepted - 1
	}
	err = l.read(ctx, at, func(r reader) error {
		numbers = slices.Collect(r.between(decisionsOf(story.Request), max(after, r.Opening.N), at.N))
		return r.keys.Error()
	})
	return numbers, err
}
