package configfile

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/allot/allot/events"
)

const tidyConfig = `placement: pack
node_timeout: 1m30s
preemption: {enabled: true, after: 1m}
min_allocation: {cpu: 0.25, memory: 512Mi}
groups:
  ml: [alice, "007"]
admins: ['@ml']
mappings:
  - {user: '*', queue: root.people.%user}
queues:
  - name: prod
    capacity: {cpu: 100, disk: 2TB, memory: 400Gi}
    max: 80.5%
    allow: []
    on_partition:
      gpu: {capacity: 50%}
    max_allocation: {memory: 1048577}
    queues:
      - name: "true"
        user_weights: {alice: 1.5, memory: 1000000}
  - name: people
    template: {max: 20%}
`

func mustParse(t *testing.T, text string) *events.Config {
	t.Helper()
	file, err := Parse("c.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file.Config
}

func TestFormatWritesWhatWasRead(t *testing.T) {
	for _, want := range []string{tidyConfig, "{}\n"} {
		got, err := Format(mustParse(t, want))
		if err != nil || string(got) != want {
			t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
		}
	}
}

func TestFormatKeepsAllowingNobody(t *testing.T) {
	text, err := Format(&events.Config{Queues: []events.Queue{{Name: "a", Allow: new([]string)}}})
	if err != nil {
		t.Fatal(err)
	}
	if allow := mustParse(t, string(text)).Queues[0].Allow; allow == nil || len(*allow) > 0 {
		t.Errorf("allow reads back as %v from\n%s", allow, text)
	}
}

func TestOtherSpellingsMeanTheSame(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tidyConfig)
	for name, c := range map[string]struct{ typed, clean string }{
		"utf-16":         {utf16, tidyConfig},
		"bom and crlf":   {"\ufeff" + strings.ReplaceAll(tidyConfig, "\n", "\r\n"), tidyConfig},
		"latin-1 note":   {"# caf\xe9\nplacement: pack", "placement: pack"},
		"no-break space": {"placement:\u00a0pack", "placement: pack"},
		"empty":          {"# nothing yet\n", "{}"},
		"markers":        {"---\nplacement: pack\n---\n", "placement: pack"},
		"yes and no":     {"Preemption: {Enabled: Yes}\nqueues: [{name: no, backfill: 'off'}]", "preemption: {enabled: true}\nqueues: [{name: 'no', backfill: false}]"},
		"numbers":        {"queues: [{name: 010, priority: '+010', user_limit_factor: .5}]", "queues: [{name: '010', priority: 10, user_limit_factor: 0.5}]"},
		"number as list": {"admins: 007", "admins: ['007']"},
		"merge":          {"queues:\n- &a {name: a, max: 5%}\n- {<<: *a, name: b}", "queues: [{name: a, max: 5%}, {name: b, max: 5%}]"},
	} {
		t.Run(name, func(t *testing.T) {
			if got, want := mustParse(t, c.typed), mustParse(t, c.clean); !bytes.Equal(events.Encode(got), events.Encode(want)) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	for _, c := range []struct{ text, place, cause string }{
		{"queues:\n  - name: a\n  - name: b\n    capcity: 5%\n", "c.yaml:4: queues[1].capcity", `did you mean "capacity"?`},
		{"Queues:\n  - name: a\n    Max-Pending: -1\n", "c.yaml:3:", "negative"},
		{"queues:\n  - name: a\n  - max: 5%\n", "c.yaml:3:", "name is required"},
		{"queues:\n- &a\n  name: a\n  capacity: 60%\n- <<: *a\n  name: b\n", "c.yaml:4:", "120%"},
		{"min_allocation:\n  cpu: 1\n  memory: 4096\n", "c.yaml:3:", "4096Mi"},
		{"min_allocation:\n  cpu: 0.10001\n", "c.yaml:2:", "finer than a thousandth"},
		{"placement: pack\n\nplacement: spread\n", "c.yaml:3:", "first on line 1"},
		{"queues:\n\t- name: a\n", "c.yaml:2:", "not tabs"},
		{"admins: [*]\n", "c.yaml:1:", `quotes around "*"`},
		{"placement: pack\n---\nplacement: spread\n", "c.yaml:2:", "second YAML document"},
		{"<configuration/>\n", "c.yaml:1:", "expected YAML keys"},
		{"queues: &q\n  - queues: *q\n", "c.yaml:2:", "refers to itself"},
		{"preemption: &p\n  <<: *p\n", "c.yaml:1:", "refers to itself"},
		{aliasBomb("[", "]"), "c.yaml:", "larger than the limit"},
		{aliasBomb("{<<: [", "]}"), "c.yaml:", "larger than the limit"},
		{strings.Repeat("#", maxFileBytes+1), "c.yaml:", "limit of 4 MiB"},
	} {
		_, err := Parse("c.yaml", []byte(c.text))
		if err == nil || !strings.HasPrefix(err.Error(), c.place) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.60q: got %v, want %s ... %s", c.text, err, c.place, c.cause)
		}
	}
}

// aliasBomb doubles at each of its lines.
func aliasBomb(open, shut string) string {
	text := "a0: &a0 {k: v}\n"
	for i := range 50 {
		text += fmt.Sprintf("a%d: &a%[1]d %s*a%d, *a%[3]d%s\n", i+1, open, i, shut)
	}
	return text
}

func FuzzWhatIsReadCanBeWritten(f *testing.F) {
	f.Add(tidyConfig)
	f.Add("queues:\n- &a {name: a, max: 5%}\n- {<<: *a, name: b}")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse("c.yaml", []byte(text))
		if err != nil {
			return
		}
		written, err := Format(file.Config)
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(events.Encode(mustParse(t, string(written))), events.Encode(file.Config)) {
			t.Errorf("another config is read from\n%s", written)
		}
	})
}
