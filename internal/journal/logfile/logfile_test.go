package logfile

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/allot/allot/events"
)

func readAll(text string) (messages []events.Message, _ error) {
	for m, err := range Parse("stdin", strings.NewReader(text)) {
		if err != nil {
			return messages, err
		}
		messages = append(messages, m.Message)
	}
	return messages, nil
}

func TestDefaultsAndBodiesAsTheyAre(t *testing.T) {
	const text = `{"subject": "allot.in.tick"}

{"time": 1e3, "subject": "allot.in.tick", "body": {"a": 1.50, "a": 2}}
{"seq": 7, "subject": "allot.in.tick", "raw": "gA=="}
{"subject": "allot.in.tick", "body": [1]}`
	want := []events.Message{
		{Seq: 1, Time: 0, Subject: "allot.in.tick", Data: []byte(`{}`)},
		{Seq: 2, Time: 1000, Subject: "allot.in.tick", Data: []byte(`{"a": 1.50, "a": 2}`)},
		{Seq: 7, Time: 1000, Subject: "allot.in.tick", Data: []byte{0x80}},
		{Seq: 8, Time: 1000, Subject: "allot.in.tick", Data: []byte(`[1]`)},
	}
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, utf16, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		got, err := readAll(saved)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%.20q: %v\n%s", saved, err, diff)
		}
	}
}

func TestBrokenLinesAreNamed(t *testing.T) {
	for line, cause := range map[string]string{
		`{"subject": "a", "body": {`:                  "cut short",
		`{"subject": "a", "bdy": {}}`:                 `"bdy"`,
		`{"subject": "a"} {"subject": "b"}`:           "goes on",
		`{"body": {}}`:                                "subject is required",
		`{"subject": "a", "body": {}, "raw": "gA=="}`: "just one",
		`{"subject": "a", "raw": "!"}`:                "base64",
		`{"subject": "a", "seq": 1}`:                  "more than 1",
		`{"subject": "a", "time": -5}`:                "time must be",
		`[{"subject": "a"}]`:                          "one JSON object a line",
		strings.Repeat("x", maxLineBytes+1):           "longer than",
	} {
		got, err := readAll("{\"subject\": \"allot.in.tick\"}\n\n" + line + "\n")
		if len(got) != 1 || err == nil || !strings.HasPrefix(err.Error(), "stdin:3: ") || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.50s: got %d messages and %v, want 1 and stdin:3 ... %s", line, len(got), err, cause)
		}
	}
}

func FuzzWrittenInputsReadBackTheSame(f *testing.F) {
	request := &events.Request{ID: "web", Resources: events.Resources{events.CPU: 500}}
	f.Add("allot.in.request.joe", events.Encode(request))
	request.Payload = strings.Repeat("<", events.MaxBodyBytes/2) + "\u2028\n"
	f.Add("allot.in.request.joe", events.Encode(request))
	f.Add("allot.in.request.joe", []byte(`{"id": "web", "id": 1}`))
	f.Add("allot.in.request.\xff", []byte{0xc1})
	f.Add("allot.in.tick", []byte{})
	f.Fuzz(func(t *testing.T, subject string, data []byte) {
		if subject == "" {
			t.Skip("NATS has no empty subject")
		}
		m := events.Message{Seq: 1, Time: 1_700_000_000_123, Subject: subject, Data: data}
		var file bytes.Buffer
		if err := Write(&file, m); err != nil {
			t.Fatal(err)
		}
		got, err := readAll(file.String())
		if err != nil || len(got) != 1 {
			t.Fatalf("got %d messages and %v", len(got), err)
		}
		if diff := cmp.Diff(m.Decode(), got[0].Decode(), cmp.AllowUnexported(events.Number{})); diff != "" {
			t.Error(diff)
		}
	})
}

func TestGapsAreNamed(t *testing.T) {
	for seqs, want := range map[string]string{
		"1 2 4":   "stdin:3: input 3 is missing",
		"1 5 6":   "stdin:2: inputs 2 to 4 are missing",
		"1 3 2":   "stdin:2: input 2 is missing",
		"3 4":     "stdin:1: inputs 1 to 2 are missing before this line: a log starts with seq 1",
		"1 2 3 3": "stdin:4: seq is 3",
	} {
		var text strings.Builder
		for seq := range strings.FieldsSeq(seqs) {
			text.WriteString(`{"seq": ` + seq + `, "subject": "allot.in.tick"}` + "\n")
		}
		if _, err := readAll(text.String()); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", seqs, err, want)
		}
	}
}

func TestGzippedFiles(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write([]byte("\ufeff" + `{"subject": "allot.in.tick"}` + "\r\n")); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	whole := packed.String()
	if got, err := readAll(whole + whole); err != nil || len(got) != 2 {
		t.Errorf("two joined files gave %v and %v", got, err)
	}
	for size := 1; size < len(whole); size++ {
		if _, err := readAll(whole[:size]); err == nil || !strings.HasPrefix(err.Error(), "stdin:") {
			t.Errorf("cut to %d bytes: got %v", size, err)
		}
	}
}
