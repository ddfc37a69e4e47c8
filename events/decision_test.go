package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/vmihailenco/msgpack/v5"
)

// Stored hashes cover a decision's subject and bytes, so neither may change.
// testdata/decisions has decisions of every kind as JSON, each with its topic and its MessagePack.
func TestDecisionsKeepTheirForm(t *testing.T) {
	seen := map[Kind]bool{}
	datadriven.RunTest(t, "testdata/decisions", func(t *testing.T, c *datadriven.TestData) string {
		var d Decision
		if err := json.Unmarshal([]byte(c.Input), &d); err != nil {
			t.Fatal(err)
		}
		seen[d.Fact.Kind()] = true
		data := d.Encode()
		read, err := DecodeDecision(data)
		if err != nil {
			t.Fatal(err)
		}
		if got := string(toJSON(t, read)); got != c.Input || !bytes.Equal(read.Encode(), data) {
			t.Errorf("%s: it reads back as %s", c.Pos, got)
		}
		if d := diff(decodeGeneric(t, toMsgpack(t, c.Input)), decodeGeneric(t, data)); d != "" {
			t.Errorf("%s: another program would read the MessagePack differently from the JSON:\n%s", c.Pos, d)
		}
		return fmt.Sprintf("%s\n%x", d.Fact.Topic(), data)
	})
	for kind := range newFact {
		if !seen[kind] {
			t.Errorf("testdata/decisions has no %s", kind)
		}
	}
}

// decodeGeneric decodes MessagePack with the library alone.
func decodeGeneric(t *testing.T, data []byte) string {
	var v any
	if err := msgpack.Unmarshal(data, &v); err != nil {
		t.Fatal(err)
	}
	return string(toJSON(t, v))
}

func TestBriefVetoEndsAtItsVerdict(t *testing.T) {
	d := Decision{N: 1, Fact: &Vetoed{Explanation{Request: "ann/a", Verdict: VerdictQueued}}}
	if text := toJSON(t, d); !bytes.HasSuffix(text, []byte(`"verdict":"queued"}`)) {
		t.Errorf("as JSON it is %s", text)
	}
	if data := d.Encode(); !bytes.HasSuffix(data, []byte("\xa7verdict\xa6queued")) {
		t.Errorf("as MessagePack it is %q", data)
	}
	if read, err := DecodeDecision(d.Encode()); err != nil || read.Fact.(*Vetoed).Findings != nil {
		t.Errorf("it reads back as %s, %v", toJSON(t, read), err)
	}
}

func TestDecisionsOfLaterReleases(t *testing.T) {
	later := func(kind Kind) (Decision, error) {
		return DecodeDecision(encode(Map[any]{"n": 7, "kind": kind, "request": "ann/a", "novelty": []int{1}}))
	}
	if d, err := later(KindVetoCleared); err != nil || diff(&VetoCleared{"ann/a"}, d.Fact) != "" {
		t.Errorf("with a new key: got %+v, %v", d, err)
	}
	if d, err := later("teleported"); !errors.Is(err, ErrUnknownKind) || d.N != 7 {
		t.Errorf("of a new kind: got %+v, %v", d, err)
	}
}

func TestForeignMessagesAreNoDecisions(t *testing.T) {
	foreign := []string{"", "hello", `{"n": 1, "kind": "marked"}`, "\x80", "\x81\xa1n\x01"}
	for body := range malformedBodies {
		foreign = append(foreign, body)
	}
	for _, body := range foreign {
		if _, err := DecodeDecision([]byte(body)); err == nil || errors.Is(err, ErrUnknownKind) {
			t.Errorf("%q: got %v", body, err)
		}
	}
}

// FuzzDecodeDecision checks that whatever passes for a decision can be written again, in either encoding.
func FuzzDecodeDecision(f *testing.F) {
	samples, err := os.ReadFile("testdata/decisions")
	if err != nil {
		f.Fatal(err)
	}
	for line := range strings.Lines(string(samples)) {
		if d := new(Decision); json.Unmarshal([]byte(line), d) == nil {
			f.Add(d.Encode())
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if d, err := DecodeDecision(data); err == nil {
			again, err := DecodeDecision(d.Encode())
			if err != nil || again.Fact.Topic() != d.Fact.Topic() || !json.Valid(toJSON(t, d)) {
				t.Errorf("%q reads back as %+v, %v", d.Encode(), again, err)
			}
		}
	})
}
