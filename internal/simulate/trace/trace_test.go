package trace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/allot/allot/events"
)

const (
	podHeader = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec\n"
	pods      = podHeader + "a,6500,2048,1,460,T4|A10|T4\nb,500,0,4,1000,\n"
)

func save(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "t.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func tryOn(t *testing.T, nodes, jobs string) (*Trace, error) {
	t.Helper()
	n, err := ReadNodes(save(t, nodes))
	if err != nil {
		return nil, err
	}
	return Read("-", strings.NewReader(jobs), n, Period{})
}

func readOn(t *testing.T, nodes, jobs string) *Trace {
	t.Helper()
	got, err := tryOn(t, nodes, jobs)
	if err != nil {
		t.Fatalf("%v in\n%s\n%s", err, nodes, jobs)
	}
	return got
}

func entriesOf(path string) ([]Entry, error) {
	t, err := Read(path, nil, nil, Period{})
	if err != nil {
		return nil, err
	}
	return t.Entries, nil
}

func TestPodsHoweverTheyWereSaved(t *testing.T) {
	want := []Entry{
		{Body: &events.Request{
			ID:          "a",
			Resources:   events.Resources{events.CPU: 6500, events.Memory: 2 * events.GiB, events.GPU: 460},
			Constraints: []events.Constraint{{Attribute: "model", In: events.Values{"A10", "T4"}}},
		}},
		{Body: &events.Request{ID: "b", Resources: events.Resources{events.CPU: 500, events.GPU: 4 * events.Unit}}},
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(pods, ",", "\t"))
	for name, text := range map[string]string{
		"clean":       pods,
		"utf-16 tabs": utf16,
		"windows":     "\ufeffsep=;\r\n" + strings.NewReplacer(",", ";", "\n", "\r\n").Replace(pods),
		"title":       "Pods, by \"name\n\n" + strings.ReplaceAll(pods, "\n", "\n,,,\n\n") + "# the end\n",
		"old mac":     strings.ReplaceAll(pods, "\n", "\r"),
		"joined":      podHeader + pods,
		"spreadsheet": "GPU Spec, qos, Name, CPU Milli, memoryMiB, num-gpu, gpu_milli\nA10 | T4, LS, a, \"6,500\", 2 048, 1.0, 4.6E+02\n, BE, b, 500, 0, 4, \"1,000.00\",\n",
	} {
		got, err := entriesOf(save(t, text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestPodsWithoutModels(t *testing.T) {
	got, err := entriesOf(save(t, "name,cpu_milli,memory_mib,num_gpu,gpu_milli\na,1000,0,0,0\n"))
	want := []Entry{{Body: &events.Request{ID: "a", Resources: events.Resources{events.CPU: events.Unit}}}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestNodes(t *testing.T) {
	got := readOn(t, "sn,cpu_milli,memory_mib,gpu,model\nn1,64000,1024,2,P100\nn2,500,1024,0,\n", pods)
	want := []Entry{
		{Sender: "n1", Body: &events.Heartbeat{
			Resources:  events.Resources{events.CPU: 64 * events.Unit, events.Memory: events.GiB, events.GPU: 2 * events.Unit},
			Attributes: events.Map[events.Values]{"model": {"P100"}},
		}},
		{Sender: "n2", Body: &events.Heartbeat{Resources: events.Resources{events.CPU: 500, events.Memory: events.GiB}}},
	}
	if diff := cmp.Diff(want, got.Entries[:2]); diff != "" {
		t.Error(diff)
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "t.csv:1: no header",
		"title\nsn,cpu_milli,memory_mib,gpu\n": "t.csv:2: the header lacks submit, duration",
		pods + "Total,7000,2048,5,1000,\n":     "t.csv:4: name: \"Total\" looks like the sum",
		pods + "#N/A,1,1,0,0,\n":               "t.csv:4: name: the name",
		podHeader:                              "t.csv:1: there are no rows",
		"Name," + pods:                         "t.csv:1: there are two columns named name",
		"title\n" + pods + "\nc,lots,1,0,0,\n": `t.csv:6: cpu_milli: expected a whole number from 0 to 2147483648, got "lots"`,
		pods + "c,1.000,1,0,0,\n":              `t.csv:4: cpu_milli: "1.000" could have thousands or decimals`,
		pods + "c,1,000,1,0,0,T4\n":            "t.csv:4: the row has 7 cells",
		pods + "c,1000,1\n":                    "t.csv:4: num_gpu: the cell is empty",
		pods + "c,NaN,1,0,0,\n":                "t.csv:4: cpu_milli: expected a whole number",
		pods + "a,1,1,0,0,\n":                  "t.csv:4: name: a is already on line 2",
		pods + "c d,1,1,0,0,\n":                `t.csv:4: name: the name "c d"`,
		pods + "c,1,1,3,500,\n":                "t.csv:4: resources.gpu: ask for part of one device",
		pods + "\"c,1,1,0,0,\nd,1,1,0,0,\n":    "t.csv:4: extraneous or missing \"",
	} {
		if _, err := entriesOf(save(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
