package logfile

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/snapshot"
)

// opening returns the lines of a checkpoint at the time 1000, which is large enough for several blocks.
func opening(t *testing.T, input uint64) []string {
	image := allocator.New().Image()
	image.Header.Seq, image.Header.Now = input, 1000
	for i := range 4000 {
		image.Ended = append(image.Ended, state.Ended{Request: events.RequestID(fmt.Sprint("joe/", i))})
	}
	var text bytes.Buffer
	if err := WriteOpening(&text, &snapshot.Checkpoint{Header: snapshot.Header{Position: snapshot.Position{Input: input}}, Image: image}); err != nil {
		t.Fatal(err)
	}
	return slices.Collect(strings.Lines(text.String()))
}

func tick(seq int) []string {
	return []string{fmt.Sprintf(`{"seq":%d,"time":1000,"subject":"allot.in.tick"}`+"\n", seq)}
}

// ticks returns a log of that many inputs.
func ticks(count int) (lines []string) {
	for i := range count {
		lines = append(lines, tick(i+1)...)
	}
	return lines
}

func entriesOf(text string) (entries []string, _ error) {
	for e, err := range File("-", strings.NewReader(text)).Entries() {
		switch {
		case err != nil:
			return entries, err
		case e.Checkpoint != nil:
			entries = append(entries, fmt.Sprintf("%d ended at %d", len(e.Checkpoint.Image.Ended), e.Seq))
		default:
			entries = append(entries, fmt.Sprintf("input %d at %d", e.Seq, e.Time))
		}
	}
	return entries, nil
}

func TestJoinedSpansAsToolsSaveThem(t *testing.T) {
	first := strings.Join(opening(t, 5), "") + `{"subject":"allot.in.tick"}` + "\n"
	second := strings.Join(slices.Concat(opening(t, 6), tick(7)), "")
	want := []string{"4000 ended at 5", "input 6 at 1000", "4000 ended at 6", "input 7 at 1000"}
	for name, save := range map[string]func(string) string{
		"as written":  func(s string) string { return s },
		"Windows":     func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"blank lines": func(s string) string { return strings.ReplaceAll(s, "\n", "\n\n") },
		"respelled":   strings.NewReplacer(`"time":1000`, `"time": 1.0e3`, `/`, `\/`).Replace,
	} {
		got, err := entriesOf(save(first) + save(second))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestBadCheckpointsNameTheirLine(t *testing.T) {
	good := opening(t, 5)
	size := len(good)
	changed := func(i int, pattern, replacement string) []string {
		lines := slices.Clone(good)
		lines[i] = regexp.MustCompile(pattern).ReplaceAllString(lines[i], replacement)
		return lines
	}
	for _, c := range []struct {
		lines []string
		want  string
	}{
		{good[:3], "stdin:4: the checkpoint that starts on line 1 is cut short"},
		{slices.Concat(good[:size-1], tick(6)), fmt.Sprintf("stdin:%d: .*another line of state", size)},
		{changed(2, `"}\n`, ""), "stdin:3: .*cut short"},
		{changed(2, `^(.{100}).{4}`, "${1}////"), `stdin:\d+: .*line 1 is cut short or damaged.*checksum`},
		{slices.Concat(good[:2], good[3:]), `stdin:\d+: .*line 1 is cut short or damaged`},
		{good[1:], "stdin:1: .*first line is missing"},
		{slices.Concat(good, good[size-1:]), fmt.Sprintf("stdin:%d: .*has ended already", size+1)},
		{changed(0, `"input":5`, `"input":4`), "stdin:1: .*not the one that this line names"},
		{slices.Concat(ticks(2), good), "stdin:3: inputs 3 to 5 are missing"},
		{slices.Concat(ticks(9), good), "stdin:10: .*out of order"},
		{slices.Concat(good, tick(1)), fmt.Sprintf("stdin:%d: seq is 1", size+1)},
		{slices.Concat(good, tick(8)), fmt.Sprintf("stdin:%d: inputs 6 to 7 are missing", size+1)},
		{slices.Concat(slices.Repeat([]string{`{"time":7,"subject":"allot.in.tick"}` + "\n"}, 5), good), "stdin:6: .*different logs"},
	} {
		if _, err := entriesOf(strings.Join(c.lines, "")); err == nil || !regexp.MustCompile(c.want).MatchString(err.Error()) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
