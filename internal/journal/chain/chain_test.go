package chain_test

import (
	"crypto/sha256"
	"strings"
	"testing"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/chain"
)

// documented hashes parts as docs/architecture.md says, for parts under 256 bytes.
func documented(parts ...string) chain.Hash {
	var joined []byte
	for _, part := range parts {
		joined = append(append(joined, eightBytes(byte(len(part)))...), part...)
	}
	return sha256.Sum256(joined)
}

func eightBytes(n byte) string { return string([]byte{0, 0, 0, 0, 0, 0, 0, n}) }

func TestHashesHaveTheDocumentedForm(t *testing.T) {
	previous, inputs := chain.Hash{1}, chain.Hash{2}
	tick := events.Message{Seq: 7, Time: 9, Subject: "allot.in.tick", Data: []byte(` { "mark": true }`)}
	want := documented(string(previous[:]), eightBytes(7), eightBytes(9), tick.Subject, "json", `{"mark":true}`)
	if got := chain.Input(previous, tick); got != want {
		t.Errorf("a readable input hashes to %v, want %v", got, want)
	}
	tick.Data = []byte("junk")
	want = documented(string(previous[:]), eightBytes(7), eightBytes(9), tick.Subject, "raw", "junk")
	if got := chain.Input(previous, tick); got != want {
		t.Errorf("a malformed input hashes to %v, want %v", got, want)
	}
	want = documented(string(previous[:]), string(inputs[:]), eightBytes(3), "allot.out.cluster", "body")
	if got := chain.Decision(previous, inputs, 3, "allot.out.cluster", []byte("body")); got != want {
		t.Errorf("a decision hashes to %v, want %v", got, want)
	}
}

func TestAnInputHashesAlikeOnceExported(t *testing.T) {
	request := &events.Request{ID: "web", Resources: events.Resources{events.CPU: 500 * events.Milli}, Payload: "<é>"}
	stored := events.Message{Seq: 1, Time: 5, Subject: "allot.in.request.joe", Data: events.Encode(request)}
	exported := stored
	exported.Data, _ = stored.Canonical()
	if chain.Input(chain.Hash{}, stored) != chain.Input(chain.Hash{}, exported) {
		t.Errorf("the hash changes when the body is written as %s", exported.Data)
	}
}

func TestParse(t *testing.T) {
	hash := documented("anything")
	if got, err := chain.Parse(hash.String()); err != nil || got != hash {
		t.Errorf("Parse(%v) = %v, %v", hash, got, err)
	}
	for _, text := range []string{"", "ab", hash.String() + "00", strings.Repeat("z", 64)} {
		if _, err := chain.Parse(text); err == nil {
			t.Errorf("Parse(%q) succeeded", text)
		}
	}
}

// Stored logs hold inputs that were rejected as too large, and a later release may take larger ones.
func TestTheFormsLimitsAreFrozen(t *testing.T) {
	padded := func(size int) string { return `{"a":"` + strings.Repeat("x", size-len(`{"a":""}`)) + `"}` }
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + `}`
	}
	for _, c := range []struct {
		subject, within, past string
	}{
		{"allot.in.request.joe", padded(262_144), padded(262_145)},
		{"allot.in.config.root", padded(786_432), padded(786_433)},
		{"allot.in.config", padded(262_144), padded(262_145)},
		{"allot.in.request.joe", nested(64), nested(65)},
	} {
		_, within := events.Message{Subject: c.subject, Data: []byte(c.within)}.Canonical()
		_, past := events.Message{Subject: c.subject, Data: []byte(c.past)}.Canonical()
		if !within || past {
			t.Errorf("on %s, a body of %d bytes has a canonical form: %t, and one of %d: %t", c.subject, len(c.within), within, len(c.past), past)
		}
	}
}
