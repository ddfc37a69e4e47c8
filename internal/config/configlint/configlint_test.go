package configlint_test

import (
	"strings"
	"testing"

	"github.com/allot/allot/internal/config/configfile"
	"github.com/allot/allot/internal/config/configlint"
)

func check(t *testing.T, yaml string) []configlint.Warning {
	t.Helper()
	file, err := configfile.Parse("c.yaml", []byte("{"+yaml+"}"))
	if err != nil {
		t.Fatal(err)
	}
	return configlint.Check(file.Config)
}

func TestEachMistakeGetsOneWarning(t *testing.T) {
	for _, c := range []struct{ yaml, path, words string }{
		{`queues: [{name: default, max: 0%}]`, "queues [0] max", "can never run anything"},
		{`queues: [{name: p, max: {memory: 0}, queues: [{name: default}]}]`, "queues [0] max", "the max of root.p is 0"},
		{`queues: [{name: default, default_partition: x, partitions: [x, y], on_partition: {x: {max: 0}}}]`, "queues [0] on_partition x max", "default_partition"},
		{`queues: [{name: p, max_running_apps: 0, queues: [{name: default}, {name: b}]}]`, "queues [0] max_running_apps", "can never run"},
		{`queues: [{name: default, max_pending: 0}]`, "queues [0] max_pending", "can never run"},
		{`groups: {ml: []}, queues: [{name: default, allow: ["@ml"]}]`, "queues [0] allow", "nobody is allowed"},
		{`queues: [{name: p, capacity: 80%, queues: [{name: default, capacity: 50%, max: 30%}]}]`, "queues [0] queues [0] max", "40% of the partition, and is cut to its max of 30%"},
		{`queues: [{name: default, capacity: {cpu: 8}, max: {cpu: 4}}]`, "queues [0] max", "8 cpu, is cut to its max of 4"},
		{`queues: [{name: p, capacity: {cpu: 8}, queues: [{name: default, capacity: {cpu: 5}}, {name: b, capacity: {cpu: 5}}]}]`, "queues [0] capacity", "claim 10 cpu"},
		{`queues: [{name: a, capacity: 100%}, {name: default}]`, "queues [1] capacity", "none for its weight"},
		{`queues: [{name: default, partitions: [], on_partition: {x: {capacity: 5%}}}]`, "queues [0] on_partition x", "no access"},
		{`queues: [{name: p, queues: [{name: default, on_partition: {x: {capacity: 5%}}}]}]`, "queues [0] queues [0] on_partition x capacity", "parent has no capacity"},
		{`min_allocation: {cpu: 2}, queues: [{name: default, max_allocation: {cpu: 1}}]`, "queues [0] max_allocation cpu", "below the min_allocation"},
		{`queues: [{name: default, user_weights: {ann: 2}}]`, "queues [0] user_weights", "do nothing"},
		{`queues: [{name: default}, {name: p, template: {user_limit_factor: 0}}]`, "queues [1] template user_limit_factor", "one allocation"},
		{`queues: [{name: p, state: stopped, queues: [{name: default, state: running}]}]`, "queues [0] queues [0] state", "stopped all the same"},
		{`admins: [ann, "@ops"]`, "admins [1]", "ops is not under groups"},
		{`queues: [{name: a}]`, "queues", "there is no queue default"},
		{`mappings: [{user: ann, queue: gone}]`, "mappings [0] queue", "there is no queue gone"},
		{`mappings: [{user: "*", queue: p}], queues: [{name: p, template: {}}]`, "mappings [0] queue", "is a parent"},
		{`mappings: [{user: "*", queue: "%user"}]`, "mappings [0] queue", "not made from a template"},
		{`mappings: [{user: ann, queue: default}], queues: [{name: default, allow: [bob]}]`, "mappings [0] queue", "does not allow"},
		{`groups: {ml: [ann]}, mappings: [{group: ml, queue: default}, {user: ann, queue: default}]`, "mappings [1]", "never used"},
		{`half_life: 7, queues: [{name: default, ordering: fair}]`, "half_life", "is only 7s"},
		{`half_life: 7d`, "half_life", "orders nothing"},
		{`queues: [{name: default, half_life: 7d}, {name: b}]`, "queues [0] half_life", "orders nothing"},
		{`half_life: 7d, queues: [{name: default, ordering: fair, half_life: 0}]`, "half_life", "orders nothing"},
		{`half_life: 7d, mappings: [{user: "*", queue: p.%user}], queues: [{name: p, template: {}}]`, "queues [0] template allow", "escape their past use"},
		{`mappings: [{user: "*", queue: p.all}], queues: [{name: p, template: {allow: "%user"}}]`, "mappings [0] queue", "only the user that it is named for"},
		{`queues: [{name: default}, {name: p, max_leaves: 0, template: {}}]`, "queues [1] max_leaves", "can never run"},
		{`queues: [{name: p, max_grace: 1h, queues: [{name: default, max_run: 10m}]}]`, "queues [0] max_grace", "more than twice its limit"},
	} {
		got := check(t, c.yaml)
		if len(got) != 1 || strings.Join(got[0].Path, " ") != c.path || !strings.Contains(got[0].Message, c.words) {
			t.Errorf("%s:\ngot %q, want %q at %s", c.yaml, got, c.words, c.path)
		}
	}
}

func TestWhatIsMeantGetsNone(t *testing.T) {
	for _, yaml := range []string{
		``,
		`queues: [{name: default, max: {gpu: 0}, max_allocation: {gpu: 0}}, {name: old, state: stopped, max: 0%}]`,
		`queues: [{name: default, max: 0%, partitions: [x]}]`,
		`queues: [{name: p, capacity: 20%, queues: [{name: default, capacity: 100%, max: 50%}]}]`,
		`queues: [{name: p, allow: [], user_weights: {ann: 2}, queues: [{name: default, allow: [ann], user_limit_factor: 2}]}]`,
		`shared_partitions: [x], queues: [{name: default, partitions: [], on_partition: {x: {max: 10%}}}]`,
		`mappings: [{user: ann, queue: p.a}, {user: "*", queue: p.%user}], queues: [{name: p, template: {max: 20%}}]`,
		`half_life: 7d, mappings: [{user: ann, queue: p.%user}, {user: "*", queue: p.%user}], queues: [{name: p, template: {allow: "%user"}}]`,
		`half_life: 7d, queues: [{name: default, ordering: fair, user_weights: {ann: 2}, max_grace: 10m, max_run: 0}]`,
		`half_life: 7d, queues: [{name: default}, {name: projects, template: {}}]`,
	} {
		if got := check(t, yaml); len(got) > 0 {
			t.Errorf("%s: got %q", yaml, got)
		}
	}
}
