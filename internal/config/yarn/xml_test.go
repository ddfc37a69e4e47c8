package yarn_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/config/configlint"
)

const capacityKey = "yarn.scheduler.capacity.root.a.capacity"

// oneQueue declares root.a, and puts more XML on line 3.
func oneQueue(more string) string {
	return strings.Replace(xml("root.queues=a"), "</configuration>", strings.ReplaceAll(more, "KEY", capacityKey)+"\n</configuration>", 1)
}

func TestFormsThatHadoopReadsAlike(t *testing.T) {
	clean := oneQueue(`<property><name>KEY</name><value>40</value></property>`)
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(`<?xml version="1.0" encoding="UTF-16"?>` + clean)
	for name, text := range map[string]string{
		"bom and crlf":   "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"utf-16":         utf16,
		"latin-1":        `<?xml version="1.0" encoding="ISO-8859-1"?>` + oneQueue("<property name='KEY' value='40'><description>caf\xe9</description></property>"),
		"padded name":    oneQueue("<property><value>4<!-- ty --><![CDATA[0]]></value><name>\n KEY\n </name></property>"),
		"last wins":      oneQueue(`<property name="KEY" value="10"/><property name="KEY" value="40"/>`),
		"empty":          oneQueue(`<property name="KEY" value="40"/><property><name>KEY</name><value/></property>`),
		"final":          oneQueue(`<property><name>KEY</name><value>40</value><final>true</final></property><property name="KEY" value="10"/>`),
		"variables":      oneQueue(`<property name="KEY" value="${x}0"/><property name="x" value="${y}"/><property name="y" value="4"/>`),
		"no-break space": oneQueue("<property><name>KEY</name><value>40\u00a0%</value></property>"),
		"java's float":   oneQueue(`<property name="KEY" value="+40.0f"/>`),
	} {
		t.Run(name, func(t *testing.T) {
			if got := mustImport(t, text, "").Config.Queues[0].Capacity.All.String(); got != "40%" {
				t.Errorf("the capacity is %s", got)
			}
		})
	}
}

func TestRefusalsNameThePlaceAndTheCause(t *testing.T) {
	var bomb []string
	for i := range 5000 {
		bomb = append(bomb, fmt.Sprintf("k%d=${yarn.big}", i))
	}
	for _, c := range []struct{ text, place, cause string }{
		{"", "cs.xml:1", "no capacity-scheduler.xml"},
		{xml("root.queues=a")[:60], "cs.xml:2", "cut short"},
		{oneQueue("<property></value>"), "cs.xml:3", "not well-formed"},
		{oneQueue("<description>caf\xe9</description>"), "cs.xml:3", "not UTF-8"},
		{"<allocations/>", "cs.xml:1", "FairScheduler"},
		{oneQueue(`<xi:include href="more.xml"/>`), "cs.xml:3", `includes "more.xml"`},
		{oneQueue("{% for q in queues %}"), "cs.xml:", "template"},
		{xml("root.queues=a", "maximum-applications={{ apps }}"), "cs.xml:3", "{{ apps }}"},
		{xml("root.queues=<%= @queues %>"), "cs.xml:2", "template"},
		{xml("root.queues=${QUEUES}"), "cs.xml:2", "${QUEUES}, which the files do not define"},
		{xml("root.queues=${yarn.x}", "yarn.x=${yarn.x}"), "cs.xml:2", "refer to themselves"},
		{xml(append(bomb, "yarn.big="+strings.Repeat("x", 5000))...), "cs.xml", "larger than the limit"},
		{xml("root.a.capacity=100"), "cs.xml:2", "root.queues is missing"},
		{xml("root.queues=a.b"), "cs.xml:2", "has a dot"},
		{xml("root.queues=a", "root.a.queues=b c"), "cs.xml:3", `"b c"`},
		{xml("root.queues=a", "root.a.capacity=33,5"), "cs.xml:3: " + capacityKey, "expected a number"},
		{xml("root.queues=a", "root.a.capacity=150"), "cs.xml:3", "more than 100%"},
		{xml("root.queues=a,b", "root.a.capacity=30", "root.b.capacity=70.5"), "cs.xml:4", "add up to 100.5%"},
		{xml("root.queues=a", "root.a.capacity=[memory=4g]"), "cs.xml:3", `write "4Gi"`},
		{xml("root.queues=a", "root.a.maximum-capacity=2w"), "cs.xml:3", "not a weight"},
		{xml("root.queues=a", "root.a.state=PAUSED"), "cs.xml:3", "RUNNING or STOPPED"},
		{xml("root.queues=a", "root.a.accessible-node-labels=x", "root.a.default-node-label-expression=y"), "cs.xml:4", "no access"},
		{xml("root.queues=a", "queue-mappings=ann:a"), "cs.xml:3", "u:USER:QUEUE"},
		{xml("root.queues=a", "resource-calculator=com.example.Mine"), "cs.xml:3", "com.example.Mine"},
	} {
		_, err := importText(c.text, "")
		if err == nil || !strings.HasPrefix(err.Error(), c.place) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, want %s and %q", err, c.place, c.cause)
		}
	}
}

func FuzzWhatIsImportedIsValid(f *testing.F) {
	for _, c := range translations {
		f.Add(xml(c.keys...), c.site)
	}
	f.Fuzz(func(t *testing.T, scheduler, site string) {
		result, err := importText(scheduler, site)
		if err != nil {
			return
		}
		if _, err := events.DecodeConfig(events.Encode(parse(t, format(t, result.Config)))); err != nil {
			t.Fatal(err)
		}
		for _, warning := range configlint.Check(result.Config) {
			if result.Locate(warning.Path).Line == 0 {
				t.Errorf("%q has no line", warning.Message)
			}
		}
	})
}
