package yarn

import (
	"regexp"
	"strings"
)

const localityByTime = "waits for a preferred host are measured in time, not in offers; see locality_wait"

// reasons say why the keys that match have no effect. The first match wins.
var reasons = []struct {
	keys   *regexp.Regexp
	reason string
}{
	{regexp.MustCompile(`maximum-am-resource-percent$|\.am\.`), "there are no application masters"},
	{regexp.MustCompile(`maximum-applications$|global-queue-max-application$`), "apps are not counted; max_pending bounds the requests that wait in a queue"},
	{regexp.MustCompile(`\.user\.(.*\.)?max-parallel-apps$`), "running apps are limited by queue, not by user"},
	{regexp.MustCompile(`default-application-lifetime$`), "a request has no lifetime of its own; a queue's max_run bounds all its work"},
	{regexp.MustCompile(`default-application-priority$|acl_application_max_priority$|workflow-priority-mappings`), "a request sets its own priority, up to the queue's max_priority"},
	{regexp.MustCompile(`rack-locality-`), localityByTime},
	{regexp.MustCompile(`per-node-heartbeat\.|schedule-asynchronously\.|multi-node-|heartbeat-interval`), "work is placed over the whole cluster after every input, not at a node's heartbeat"},
	{regexp.MustCompile(`reservations-continue-look|reserved-containers$`), "a request that has reserved a node still takes any other where it fits"},
	{regexp.MustCompile(`\.reserv(able|ation-)`), "there is no ReservationSystem"},
	{regexp.MustCompile(`enable-size-based-weight$`), "fair order does not weigh apps by their demand"},
	{regexp.MustCompile(`preemption`), "preemption takes just what a waiting request needs, and is set only by enabled, after, grace and preemptible"},
	{regexp.MustCompile(`parent-template\.|\.(max-queues|maximum-queue-depth|queue-expiration-time|management-policy|fail-on-exceeding-parent-capacity)$|queue-auto-removal|queue-management\.`),
		"only leaves are made on first use, any number of them, and they go when idle"},
	{regexp.MustCompile(`template\.`), "this template is not switched on, or another key of it wins"},
	{regexp.MustCompile(`\.(user-limit-factor|minimum-user-limit-percent)$`), "in YARN too, a user limit counts only on a leaf, and is not handed down"},
	{regexp.MustCompile(`\.maximum-allocation-(mb|vcores)$`), "in YARN too, maximum-allocation wins over these"},
	{regexp.MustCompile(`\.acl_(submit_jobs|administer_jobs|administer_queues)$`), "YARN ignores this old name too; it reads acl_submit_applications and acl_administer_queue"},
	{regexp.MustCompile(`^yarn\.admin\.acl$`), "YARN enforces no ACL unless yarn.acl.enable is true"},
	{regexp.MustCompile(`\.(queue-mappings|mapping-rule-json(-file)?)$`), "in YARN too, mapping-rule-format chooses other rules, or inline ones win"},
	{regexp.MustCompile(`fail-fast$`), "a config that would remove a queue that holds work is rejected"},
	{regexp.MustCompile(`^yarn\.node-labels\.`), "partitions are always on, and each node names its own"},
	{regexp.MustCompile(`^yarn\.scheduler\.capacity\.`), "Allot knows no such key; is it misspelt, or of another Hadoop?"},
}

// queueKey matches a key that belongs to a queue, and captures the queue's path.
var queueKey = regexp.MustCompile(`^(.+?)\.(?:` + labelsKey + `|user-settings|auto-create-child-queue|auto-queue-creation-v2|` +
	`leaf-queue-template|ordering-policy|intra-queue-preemption|[^.]+$)(?:\.|$)`)

// noteUnread adds a note for every key that the import did not read.
func (im *importer) noteUnread() {
	for _, p := range im.inOrder {
		if !p.read {
			im.note(noEffect, im.whyUnread(p.Name), p.Subject)
		}
	}
}

func (im *importer) whyUnread(name string) string {
	rest, own := strings.CutPrefix(name, prefix)
	if match := queueKey.FindStringSubmatch(rest); own && match != nil {
		path := match[1]
		undeclared := strings.HasPrefix(path, "root.") && im.byPath[path] == nil && !strings.Contains(path, "*")
		switch {
		case undeclared && im.leafPath(path) != "":
			return "a leaf that is made on first use has only its template's keys; declare it to give it its own"
		case undeclared:
			return "in YARN too, these are for a queue that no .queues list declares"
		case im.byPath["root."+path] != nil:
			return `in YARN too, the path of a queue must start with "root."`
		}
	}
	for _, why := range reasons {
		if why.keys.MatchString(name) {
			return why.reason
		}
	}
	return "these are not settings of the CapacityScheduler"
}
