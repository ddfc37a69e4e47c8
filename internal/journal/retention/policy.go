// Package retention trims the logs by age and size, a span at a time from one
// checkpoint to the next.
package retention

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal"
)

const (
	// Checkpoints are spaced so that the retained logs make about this many spans.
	spansKept = 8
	// minInputLimit leaves space for a burst of inputs, however small the policy's size.
	minInputLimit = 64 << 20
)

// Policy says how much of the logs to keep. Passing either bound causes a trim. The zero Policy keeps everything.
type Policy struct {
	Age events.Duration
	// Bytes bounds both logs and their checkpoints together, on each replica.
	Bytes uint64
}

// Set adds an age, a size, or both with a comma between them. With String and Type, it makes a Policy a flag.
func (p *Policy) Set(text string) error {
	for part := range strings.SplitSeq(text, ",") {
		if err := p.setBound(strings.TrimSpace(part)); err != nil {
			return fmt.Errorf("%w; give an age such as 30d or 12h, a size such as 50GiB, or both, as in 30d,50GiB", err)
		}
	}
	return nil
}

// setBound rejects anything ambiguous, since trimming is irreversible: 30 has no unit, and 30M could mean months.
func (p *Policy) setBound(text string) error {
	unit := strings.ToLower(text[strings.LastIndexFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })+1:])
	if unit == "" && !strings.Contains(text, ":") || unit == "m" && strings.HasSuffix(text, "M") {
		return fmt.Errorf("%.40q has no clear unit", text)
	}
	if strings.HasSuffix(unit, "b") || strings.HasSuffix(unit, "i") || unit == "g" || unit == "t" {
		bytes, err := humanize.ParseBytes(text)
		if err != nil || bytes == 0 || bytes > 1<<60 {
			return fmt.Errorf("%.40q is no size", text)
		}
		return setOnce(&p.Bytes, bytes)
	}
	age, err := events.ParseDuration(strings.ToLower(text))
	if err != nil || age == 0 {
		return fmt.Errorf("%.40q is no age", text)
	}
	return setOnce(&p.Age, age)
}

func setOnce[T events.Duration | uint64](bound *T, value T) error {
	if *bound != 0 {
		return errors.New("there can be just one age and one size")
	}
	*bound = value
	return nil
}

func (p *Policy) String() string {
	var bounds []string
	if p.Age != 0 {
		bounds = append(bounds, p.Age.String())
	}
	if p.Bytes != 0 {
		bounds = append(bounds, humanize.IBytes(p.Bytes))
	}
	return strings.Join(bounds, ",")
}

// Type names the flag's value in help.
func (*Policy) Type() string { return "bounds" }

// inputLimit is the size at which the input log refuses inputs, or 0 for no limit. It bounds a backlog, which cannot be trimmed.
func (p *Policy) inputLimit() uint64 {
	if p.Bytes == 0 {
		return 0
	}
	return max(p.Bytes+p.Bytes/2, minInputLimit)
}

// inventory is what the logs and their object store hold.
type inventory struct {
	journal.Extents
	checkpointBytes uint64
	// candidates lists the checkpoints that the logs could be trimmed to, oldest first.
	candidates []journal.SharedCheckpoint
	clockAhead events.Time
}

// isOlder uses the broker's clock, so that a jump of the log's clock does not make earlier history expire.
func (s inventory) isOlder(c journal.SharedCheckpoint, age events.Duration) bool {
	if c.Time > s.Inputs.Now {
		c.Time -= s.clockAhead
	}
	return c.Time.Add(age) < s.Inputs.Now
}

// tooLarge reports whether the size bound is passed. The logs always keep a quarter of it, however large the checkpoints are.
func (p *Policy) tooLarge(s inventory) bool {
	logs := s.Inputs.Bytes + s.Decisions.Bytes
	nearlyFull := s.Inputs.Full || s.Inputs.Limit != 0 && s.Inputs.Bytes > s.Inputs.Limit/4*3
	return p.Bytes != 0 && (nearlyFull || logs+s.checkpointBytes > p.Bytes && logs > p.Bytes/4)
}

// wantsTrim reports whether the oldest span should be trimmed.
func (p *Policy) wantsTrim(s inventory) bool {
	return len(s.candidates) > 0 && (p.tooLarge(s) || p.Age != 0 && s.isOlder(s.candidates[0], p.Age))
}

// wantsCheckpoint reports whether the newest span, which runs up to the present, is long enough to be closed.
func (p *Policy) wantsCheckpoint(s inventory, current events.Moment) bool {
	if current.N == 0 || current.Seq <= s.Inputs.First {
		return false
	}
	if len(s.candidates) == 0 {
		return true
	}
	newest := s.candidates[len(s.candidates)-1]
	if current.Seq <= newest.Input {
		return false
	}
	bytes := bytesOf(s.Inputs, current.Seq-newest.Input) + bytesOf(s.Decisions, current.N-min(current.N, newest.N))
	return p.Bytes != 0 && bytes > p.Bytes/spansKept || p.Age != 0 && s.isOlder(newest, p.Age/spansKept)
}

// bytesOf estimates the size of some of a log's messages.
func bytesOf(log journal.Extent, messages uint64) uint64 {
	return log.Bytes / max(log.Last+1-log.First, 1) * messages
}
