package yarn_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// noUserLimit keeps the default user limit out of cases that are about something else.
const noUserLimit = "user-limit-factor=-1"

var translations = map[string]struct {
	keys []string
	site string
	want string            // all but "calculator: memory"
	note map[string]string // words of a note, and one of its subjects
}{
	"capacities": {
		keys: []string{noUserLimit, "root.queues= a, b ,,c,d,a", "root.a.capacity= 33.50 ", "root.a.maximum-capacity=-1", "root.b.capacity=2.0w",
			"root.b.maximum-capacity=200", "root.c.capacity=[memory=4G, vcores=2, yarn.io/gpu=1]", "root.c.maximum-capacity=[memory=0,vcores=8]"},
		want: `queues: [{name: a, capacity: 33.5%}, {name: b, capacity: 2w}, {name: c, capacity: {cpu: 2, gpu: 1, memory: 3814Mi}}, {name: d, capacity: 0%}]`,
		note: map[string]string{"listed twice": "root.queues", "read as 100%": "b.maximum-capacity (cs.xml:7)", "no memory": "root.c.max", "idle room": "root.d"},
	},
	"too few percent": {
		keys: []string{noUserLimit, "root.queues=a", "root.a.capacity=90", "root.a.capasity=1", "root.gone.capacity=10", "a.state=STOPPED"},
		want: `queues: [{name: a, capacity: 90%}]`,
		note: map[string]string{"less than 100%": "root", "misspelt": "capasity", "no .queues list": "root.gone", `start with "root."`: "a.state"},
	},
	"user limits are not handed down": {
		keys: []string{"minimum-user-limit-percent=50", "root.queues=p", "root.user-settings.j.doe.weight=2", "root.p.capacity=100", "root.p.queues=a,b",
			"root.p.user-limit-factor=9", "root.p.b.user-limit-factor=-1.0", "root.p.b.minimum-user-limit-percent=100"},
		want: `queues: [{name: p, capacity: 100%, user_weights: {j.doe: 2}, queues: [
  {name: a, capacity: 0%, min_user_percent: 50, user_limit_factor: 1}, {name: b, capacity: 0%, min_user_percent: 100}]}]`,
		note: map[string]string{"only on a leaf": "root.p.user-limit-factor"},
	},
	"labels": {
		keys: []string{noUserLimit, "root.queues=a,b", "root.a.accessible-node-labels=red, blue", "root.a.default-node-label-expression=red",
			"root.a.accessible-node-labels.red.capacity=100", "root.a.queues=a1,a2", "root.a.a2.accessible-node-labels=red",
			"root.a.a2.accessible-node-labels.red.maximum-capacity=50", "root.b.accessible-node-labels= "},
		want: `queues:
- {name: a, capacity: 0%, partitions: [blue, red], default_partition: red, on_partition: {red: {capacity: 100%}}, queues: [
    {name: a1, capacity: 0%}, {name: a2, capacity: 0%, partitions: [red], default_partition: default, on_partition: {red: {max: 50%}}}]}
- {name: b, capacity: 0%, partitions: []}`,
		note: map[string]string{"label red but no key": "root.a.a1", "shared_partitions": "blue"},
	},
	"order and state": {
		keys: []string{noUserLimit, "root.queues=p", "root.state=stopped", "root.p.priority=5", "root.p.ordering-policy=priority-utilization",
			"root.p.queues=a", "root.p.a.priority=3", "root.p.a.ordering-policy=FAIR", "root.p.a.state=RUNNING"},
		want: `queues: [{name: p, capacity: 0%, state: stopped, queues: [{name: a, capacity: 0%, priority: 3, ordering: fair}]}]`,
		note: map[string]string{"counts only if": "root.p.priority", "stopped too": "a.state"},
	},
	"limits": {
		keys: []string{noUserLimit, "root.queues=a,b", "root.max-parallel-apps=7", "root.a.max-parallel-apps=3", "root.maximum-application-lifetime=3600",
			"root.b.maximum-application-lifetime=0", "root.a.maximum-applications=50", "root.a.maximum-allocation=memory-mb=2048,vcores=2",
			"root.b.maximum-allocation-mb=1024", "root.disable_preemption=true", "root.b.disable_preemption=false"},
		want: `queues:
- {name: a, capacity: 0%, max_running_apps: 3, max_run: 1h, max_pending: 50, max_allocation: {cpu: 2, memory: 2Gi}, preemptible: false}
- {name: b, capacity: 0%, max_running_apps: 7, max_allocation: {memory: 1Gi}, preemptible: true}`,
		note: map[string]string{"not their sum": "root.max-parallel-apps", "preemption is off": "root.disable_preemption"},
	},
	"acls are flattened": {
		keys: []string{noUserLimit, "root.queues=p,shut", "root.acl_submit_applications= ", "root.acl_administer_queue= ", "root.p.queues=a,b",
			"root.p.acl_submit_applications= ops", "root.p.a.acl_submit_applications=ann,svc$ ml, data", "root.p.a.acl_administer_queue=boss"},
		want: `queues:
- {name: p, capacity: 0%, allow: ["@ops"], queues: [
    {name: a, capacity: 0%, allow: ["@ops", ann, "@ml", "@data", boss], admins: [boss]}, {name: b, capacity: 0%}]}
- {name: shut, capacity: 0%, allow: []}`,
		note: map[string]string{"left out": "svc$", "list the members": "data"},
	},
	"acls under an open root": {
		keys: []string{noUserLimit, "root.queues=a", "root.a.acl_submit_applications=ann"},
		want: `queues: [{name: a, capacity: 0%}]`,
		note: map[string]string{"lets everyone submit": "root.a.acl_submit_applications"},
	},
	"templates": {
		keys: []string{"root.queues=old,new", "root.old.auto-create-child-queue.enabled=true", "root.old.leaf-queue-template.capacity=5",
			"root.new.auto-queue-creation-v2.enabled=true", "root.*.auto-queue-creation-v2.template.maximum-capacity=30",
			"root.new.auto-queue-creation-v2.template.ordering-policy=fifo", "root.new.auto-queue-creation-v2.leaf-template.ordering-policy=fair",
			"root.new.ann.capacity=3w"},
		want: `queues: [{name: old, capacity: 0%, template: {capacity: 5%, user_limit_factor: 1}}, {name: new, capacity: 0%, template: {max: 30%, ordering: fair}}]`,
		note: map[string]string{"another key of it wins": ".template.ordering-policy", "only its template's keys": "root.new.ann"},
	},
	"mappings": {
		keys: []string{noUserLimit, "root.queues=default,org", "root.org.queues=ann,people", "root.org.people.auto-queue-creation-v2.enabled=true",
			"queue-mappings=u:j.doe:people.%user, g:ml:ann,\n u:bob:gone,u:hive:%primary_group,u:%user:%secondary_group,u:%user:%user",
			"queue-mappings-override.enable=true"},
		want: `mappings: [{user: j.doe, queue: root.org.people.j~doe}, {group: ml, queue: root.org.ann}, {user: bob, queue: default},
  {group: ann, queue: root.org.ann}, {user: ann, queue: root.org.ann}]
queues: [{name: default, capacity: 0%}, {name: org, capacity: 0%, queues: [{name: ann, capacity: 0%}, {name: people, capacity: 0%, template: {}}]}]`,
		note: map[string]string{"missing, ambiguous": "u:bob:gone", "which group": "u:hive", "never overrides": "override.enable"},
	},
	"json mappings": {
		keys: []string{noUserLimit, "root.queues=a,users", "root.users.auto-queue-creation-v2.enabled=true", "mapping-rule-format=json",
			`mapping-rule-json={"rules": [{"type": "group", "matches": "ml", "policy": "custom", "customPlacement": "a"},
{"type": "application", "matches": "x", "policy": "reject"}, {"type": "user", "matches": "*", "policy": "user", "parentQueue": "root.users"}]}`},
		want: `mappings: [{group: ml, queue: root.a}, {user: "*", queue: root.users.%user}]
queues: [{name: a, capacity: 0%}, {name: users, capacity: 0%, template: {}}]`,
		note: map[string]string{"cannot reject": "rule 2"},
	},
	"a site file brings YARN's defaults": {
		keys: []string{noUserLimit, "root.queues=a", "root.acl_submit_applications=ann"},
		site: xml("yarn.log.dir=${elsewhere}/logs"),
		want: `node_timeout: 10m
min_allocation: {memory: 1Gi}
queues: [{name: a, capacity: 0%, max_allocation: {cpu: 4, memory: 8Gi}}]`,
		note: map[string]string{"yarn.acl.enable": "root.acl_submit", "not settings": "yarn.log.dir (site.xml:2)"},
	},
	"site": {
		keys: []string{noUserLimit, "root.queues=a", "root.acl_submit_applications=ann", "root.a.maximum-allocation-vcores=2", "node-locality-delay=-1"},
		site: xml("yarn.acl.enable=true", "yarn.admin.acl=yarn ops", "yarn.scheduler.minimum-allocation-mb=512", "yarn.node.mb=65536",
			"yarn.scheduler.maximum-allocation-mb=${yarn.node.mb}", "yarn.resource-types.yarn.io/gpu.maximum-allocation=4",
			"yarn.cluster.max-application-priority=10", "yarn.nm.liveness-monitor.expiry-interval-ms=90000",
			"yarn.resourcemanager.scheduler.monitor.enable=true", "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill=5000"),
		want: `node_timeout: 90s
locality_wait: 0s
preemption: {enabled: true, after: 3s, grace: 5s}
min_allocation: {memory: 512Mi}
admins: [yarn, "@ops"]
queues: [{name: a, capacity: 0%, allow: [ann], max_allocation: {cpu: 2, gpu: 4, memory: 64Gi}, max_priority: 10}]`,
		note: map[string]string{"where YARN lowers it": "max-application-priority", "only those named may submit": "root"},
	},
}

func TestTranslations(t *testing.T) {
	for name, c := range translations {
		t.Run(name, func(t *testing.T) {
			result := mustImport(t, xml(c.keys...), c.site)
			want := format(t, parse(t, "calculator: memory\n"+c.want))
			if diff := cmp.Diff(want, format(t, result.Config)); diff != "" {
				t.Error(diff)
			}
			for words, subject := range c.note {
				if !hasNote(result.Notes, words, subject) {
					t.Errorf("no note says %q of %q: %q", words, subject, result.Notes.Lines())
				}
			}
			backwards := slices.Clone(c.keys)
			slices.Reverse(backwards)
			if diff := cmp.Diff(want, format(t, mustImport(t, xml(backwards...), c.site).Config)); diff != "" {
				t.Errorf("with the keys in reverse: %s", diff)
			}
		})
	}
}
