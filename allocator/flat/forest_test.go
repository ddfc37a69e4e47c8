package flat

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

type testKey struct {
	value  int
	handle int32
}

func compareKeys(a, b *testKey) int {
	return cmp.Or(cmp.Compare(a.value, b.value), cmp.Compare(a.handle, b.handle))
}

func TestATreeAgreesWithASortedList(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		f := NewForest[int32](compareKeys, func(into, from *int) { *into = max(*into, *from) })
		keys, sizes := map[int32]testKey{}, map[int32]int{}
		change := func(h int32) {
			// Small steps, so that many a move keeps its place.
			keys[h], sizes[h] = testKey{keys[h].value + random.IntN(7) - 3, h}, random.IntN(100)
		}
		var root int32
		for step := range 400 {
			h := 1 + random.Int32N(40)
			switch _, present := keys[h]; {
			case !present:
				change(h)
				f.Insert(&root, h, keys[h], sizes[h])
			case step%10 == 0:
				f.Revise(&root, func(h int32, key *testKey, size *int) {
					change(h)
					*key, *size = keys[h], sizes[h]
				})
			case step%10 < 3:
				delete(keys, h)
				f.Remove(&root, h)
			default:
				change(h)
				f.Move(&root, h, keys[h], sizes[h])
			}

			from, least := testKey{value: random.IntN(21) - 10}, random.IntN(100)
			wanted := func(size *int) bool { return *size >= least }
			var got, want []int32
			first := f.Seek(root, &from)
			if first != 0 && !wanted(f.Own(first)) {
				first = f.Next(first, wanted)
			}
			for h := first; h != 0; h = f.Next(h, wanted) {
				got = append(got, h)
			}
			for _, key := range slices.SortedFunc(maps.Values(keys), func(a, b testKey) int { return compareKeys(&a, &b) }) {
				if compareKeys(&key, &from) >= 0 && sizes[key.handle] >= least {
					want = append(want, key.handle)
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d, step %d: got %v, want %v", seed, step, got, want)
			}
		}
	}
}
