package events

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestTheWalkerAgreesWithTheParser(t *testing.T) {
	whole := Decision{N: 1, Cause: 1, Fact: &Configured{Config: &Config{Queues: []Queue{{Name: "a", Queues: []Queue{{Name: "é"}}}}}}}.Encode()
	samples := [][]byte{whole, {0x81, 0xa1, 'n', 0xdb, 0x7f, 0xff, 0xff, 0xff}, {0xdf, 0x7f, 0xff, 0xff, 0xff}}
	for _, depth := range []int{maxNesting, maxNesting + 1} {
		samples = append(samples, append(slices.Repeat([]byte{0x91}, depth), 0))
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		changed := slices.Clone(whole)
		changed[random.IntN(len(changed))] = byte(random.IntN(256))
		samples = append(samples, changed, changed[:random.IntN(len(changed))])
	}
	for _, data := range samples {
		_, err := parseMsgpack(data)
		// Keys and numbers take no memory beyond their bytes, so they are left to the library.
		if err != nil && (strings.Contains(err.Message, "key") || strings.Contains(err.Message, "for a number")) {
			continue
		}
		if got := wellFormedMsgpack(data, maxNesting); got != (err == nil) {
			t.Fatalf("%x: sound is %t, and the parser says %v", data, got, err)
		}
	}
}
