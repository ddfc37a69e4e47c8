package yarn_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/config/configfile"
	"github.com/allot/allot/internal/config/yarn"
)

// xml writes a property for each key=value, the first on line 2. A key that does not start with yarn. is the scheduler's.
func xml(properties ...string) string {
	var out strings.Builder
	out.WriteString("<configuration>\n")
	for _, property := range properties {
		name, value, _ := strings.Cut(property, "=")
		if !strings.HasPrefix(name, "yarn.") {
			name = "yarn.scheduler.capacity." + name
		}
		fmt.Fprintf(&out, "<property><name>%s</name><value>%s</value></property>\n", name, value)
	}
	return out.String() + "</configuration>\n"
}

// importText imports XML given as text. An empty site means no site file.
func importText(scheduler, site string) (*yarn.Result, error) {
	var siteFile *yarn.File
	if site != "" {
		siteFile = &yarn.File{Name: "site.xml", Data: []byte(site)}
	}
	return yarn.Import(yarn.File{Name: "cs.xml", Data: []byte(scheduler)}, siteFile)
}

func mustImport(t *testing.T, scheduler, site string) *yarn.Result {
	t.Helper()
	result, err := importText(scheduler, site)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func format(t *testing.T, config *events.Config) string {
	t.Helper()
	text, err := configfile.Format(config)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func parse(t *testing.T, yaml string) *events.Config {
	t.Helper()
	file, err := configfile.Parse("want.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	return file.Config
}

// hasNote reports whether some note contains the words, and has a subject that contains the name.
func hasNote(notes yarn.Notes, words, name string) bool {
	for _, note := range notes {
		if strings.Contains(note.Text, words) && strings.Contains(fmt.Sprint(note.Subjects), name) {
			return true
		}
	}
	return false
}

// sharesOf gives each partition one node of the given GiB and cores, and returns each queue's "guarantee/max"
// in GiB. The keys are paths under root, followed by "@partition" for any partition but the default.
func sharesOf(t *testing.T, config *events.Config, size events.Quantity, partitions ...string) map[string]string {
	t.Helper()
	cluster := allocator.NewWithConfig(parse(t, format(t, config)))
	for i, partition := range append(partitions, events.DefaultPartition) {
		node := &events.Heartbeat{Partition: partition, Resources: events.Resources{events.CPU: size * events.Unit, events.Memory: size * events.GiB}}
		cluster.Step(events.Input{Seq: uint64(i + 1), Kind: events.InputHeartbeat, Sender: partition, Body: node})
	}
	shares := map[string]string{}
	for _, q := range cluster.Queues() {
		if name, under := strings.CutPrefix(q.Queue, "root."); under {
			gib := func(r events.Resources) float64 { return float64(r[events.Memory]) / float64(events.GiB) }
			shares[strings.TrimSuffix(name+"@"+q.Partition, "@default")] = fmt.Sprintf("%.4g/%.4g", gib(q.Guarantee), gib(q.Max))
		}
	}
	return shares
}
