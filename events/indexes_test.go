package events

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestIndexesAreWrittenInOrder(t *testing.T) {
	for typed, want := range map[string]string{
		"0-199": "0-199", " 10 - 20 , 5,1": "1,5,10-20", "0-15:4": "0-12:4", "3,1-2,4": "1-4", "007": "7", "5-9:99999999999999999999": "5",
		"99999999": "99999999", "0-999999:10": "0-999990:10",
	} {
		if got, err := ParseIndexes(typed); err != nil || got.String() != want {
			t.Errorf("%q: got %q, %v, want %q", typed, got, err, want)
		}
	}
}

func TestBadIndexesAreNamed(t *testing.T) {
	for _, c := range []struct {
		typed string
		code  Code
		want  string
	}{
		{"", CodeInvalid, "expected an index"}, {"1,", CodeInvalid, "expected an index"}, {"-1", CodeInvalid, `got "-1"`}, {"1 2", CodeInvalid, `got "1 2"`},
		{"1,9-3", CodeInvalid, `"9-3" runs backward`}, {"0-9:0", CodeInvalid, "step of 0"},
		{"4,0-9", CodeInvalid, "4 overlaps 0-9"}, {"1,1", CodeInvalid, "1 overlaps 1"},
		{"0-100000", CodeTooLarge, "100001 indexes"}, {"100000000", CodeTooLarge, "highest index"}, {"0-99999999999999999999", CodeTooLarge, "highest index"},
	} {
		_, err := ParseIndexes(c.typed)
		wantError(t, c.typed, err, c.code, c.want)
	}
}

// randomIndexes returns some ranges in any order, as a person might type them, and the indexes that they stand for.
func randomIndexes(random *rand.Rand) (typed string, indexes []int) {
	var items []string
	next := random.IntN(3)
	for range 1 + random.IntN(6) {
		first, last, step := next, next+random.IntN(3)*random.IntN(8), 1+random.IntN(2)*random.IntN(4)
		for i := first; i <= last; i += step {
			indexes = append(indexes, i)
		}
		items = append(items, fmt.Sprintf("%d-%d:%d", first, last, step))
		next = last + 1 + random.IntN(2)
	}
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return strings.Join(items, ","), indexes
}

func TestIndexesSurviveBeingWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 15))
	for range 2000 {
		typed, want := randomIndexes(random)
		var appended Indexes
		for _, index := range want {
			appended.Append(index)
		}
		parsed, _ := ParseIndexes(typed)
		for _, text := range []string{typed, parsed.String(), appended.String()} {
			set, err := ParseIndexes(text)
			if got := slices.Collect(set.All()); err != nil || !slices.Equal(got, want) || set.Len() != len(want) {
				t.Fatalf("%q, from %q: got %v of length %d, %v, want %v", text, typed, got, set.Len(), err, want)
			}
			if i := random.IntN(len(want)); set.At(i) != want[i] {
				t.Fatalf("%q: place %d has %d, want %d", text, i, set.At(i), want[i])
			}
			if text != typed && set.String() != text {
				t.Fatalf("%q is written again as %q", text, set)
			}
		}
	}
}
