package events

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// maxIndex is the highest index that an array may have. With eight digits, any list of failed indexes fits in a decision.
const maxIndex = 99_999_999

// Indexes is a set of an array's indexes. It is kept as ranges, so a long range costs no more than a short one.
// The zero value is empty.
type Indexes struct{ ranges []indexRange }

// indexRange is first, first+step, and so on up to last. Before counts the indexes of the earlier ranges.
type indexRange struct{ first, last, step, before int }

func (r indexRange) len() int { return (r.last-r.first)/r.step + 1 }

// ParseIndexes reads a list such as "0-199", "1,5,10-20" or "0-15:4". Its error is an [*Error].
func ParseIndexes(text string) (Indexes, error) {
	set, err := parseIndexes(text)
	return set, err.orNil()
}

func parseIndexes(text string) (Indexes, *Error) {
	var ranges []indexRange
	for item := range strings.SplitSeq(text, ",") {
		r, err := parseRange(strings.TrimSpace(item))
		if err != nil {
			return Indexes{}, err
		}
		ranges = append(ranges, r)
	}
	slices.SortStableFunc(ranges, func(a, b indexRange) int { return cmp.Compare(a.first, b.first) })
	var set Indexes
	for i, r := range ranges {
		if i > 0 && r.first <= ranges[i-1].last {
			return Indexes{}, invalidf("%s overlaps %s", r, ranges[i-1])
		}
		set.append(r)
	}
	if set.Len() > MaxCount {
		return Indexes{}, failf(CodeTooLarge, "%d indexes are more than the limit of %d", set.Len(), MaxCount)
	}
	return set, nil
}

var rangeForm = regexp.MustCompile(`^(\d+)(?: *- *(\d+)(?: *: *(\d+))?)?$`)

func parseRange(item string) (indexRange, *Error) {
	parts := rangeForm.FindStringSubmatch(item)
	if parts == nil {
		return indexRange{}, invalidf(`expected an index or a range, as in "0-199", "1,5,10-20" or "0-15:4", got %s`, quote(item))
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // too many digits give the largest int
		return n
	}
	r := indexRange{first: number(parts[1]), last: number(cmp.Or(parts[2], parts[1])), step: number(cmp.Or(parts[3], "1"))}
	switch {
	case max(r.first, r.last) > maxIndex:
		return r, failf(CodeTooLarge, "%s is past the highest index, %d", quote(item), maxIndex)
	case r.last < r.first:
		return r, invalidf("the range %s runs backward", quote(item))
	case r.step == 0:
		return r, invalidf("the range %s has a step of 0", quote(item))
	}
	r.last -= (r.last - r.first) % r.step
	if r.first == r.last {
		r.step = 1
	}
	return r, nil
}

// Append adds an index that is higher than any in the set.
func (s *Indexes) Append(index int) { s.append(indexRange{first: index, last: index, step: 1}) }

func (s *Indexes) append(r indexRange) {
	if n := len(s.ranges); n > 0 && r.step == 1 && s.ranges[n-1].step == 1 && s.ranges[n-1].last+1 == r.first {
		s.ranges[n-1].last = r.last
		return
	}
	r.before = s.Len()
	s.ranges = append(s.ranges, r)
}

// Len counts the indexes.
func (s Indexes) Len() int {
	if len(s.ranges) == 0 {
		return 0
	}
	last := s.ranges[len(s.ranges)-1]
	return last.before + last.len()
}

// At returns the i-th lowest index, counting from 0.
func (s Indexes) At(i int) int {
	r := s.ranges[sort.Search(len(s.ranges), func(at int) bool { return s.ranges[at].before > i })-1]
	return r.first + (i-r.before)*r.step
}

// All yields the indexes, the lowest first.
func (s Indexes) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, r := range s.ranges {
			for i := range r.len() {
				if !yield(r.first + i*r.step) {
					return
				}
			}
		}
	}
}

// String writes the set in order, as [ParseIndexes] reads it. An empty set gives "".
func (s Indexes) String() string {
	items := make([]string, len(s.ranges))
	for i, r := range s.ranges {
		items[i] = r.String()
	}
	return strings.Join(items, ",")
}

func (r indexRange) String() string {
	text := strconv.Itoa(r.first)
	if r.last > r.first {
		text += "-" + strconv.Itoa(r.last)
	}
	if r.step > 1 {
		text += ":" + strconv.Itoa(r.step)
	}
	return text
}

// ArrayIndex returns the allocation's index. For work that rules version 1 allocated, that is its rank or else its number.
func (f *Allocated) ArrayIndex() int {
	_, number := f.Allocation.Split()
	return *cmp.Or(f.Index, f.Rank, &number)
}

// Tally sums up the indexes that have ended for good. An index that was cancelled or dropped is neither done nor failed.
type Tally struct {
	// Count is how many indexes the request has, with those that were dropped.
	Count int `json:"count"`
	// Done counts those that exited with 0, or that their owner released.
	Done int `json:"done"`
	// Failed counts those that failed, or were lost or preempted and not replaced. FailedIndexes lists them.
	Failed        int    `json:"failed"`
	FailedIndexes string `json:"failed_indexes,omitempty"`
}
