package yarn

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/allot/allot/events"
)

const (
	labelsKey    = "accessible-node-labels"
	defaultTaken = `a label named "default" is left out, since that is the partition of the nodes with no label`
)

func (q *queue) mayName(label string) bool {
	_, listed := slices.BinarySearch(q.access, label)
	return listed || label == events.DefaultPartition || isOpen(q.access)
}

// access imports the labels that a queue may use, and its default label.
func (im *importer) access(q *queue, out *events.Queue) {
	inherited := q.access
	if p := im.key(q, labelsKey); p != nil {
		switch labels := im.labelList(p); {
		case slices.Equal(labels, inherited):
		case q.isRoot():
			im.note(noEffect, "root always has access to every label", p.Subject)
		default:
			q.access, out.Partitions = labels, &labels
			im.sources.add(p, q.at, "partitions")
			if slices.ContainsFunc(labels, func(label string) bool { return !q.parent.mayName(label) }) {
				im.note(lenient, "YARN refuses labels that the parent has no access to; the queue gets them all the same", p.Subject)
			}
		}
	}
	// In YARN, a child inherits the default label only if it has access to all its parent's labels.
	if out.Partitions != nil && im.spend(len(inherited)) && !containsAll(q.access, inherited) {
		q.defaultLabel = events.DefaultPartition
	}
	im.defaultLabel(q, out)
}

func containsAll(sorted, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(item string) bool {
		_, found := slices.BinarySearch(sorted, item)
		return !found
	})
}

// labelList returns the labels sorted, or just *.
func (im *importer) labelList(p *property) []string {
	labels := p.list()
	if slices.Contains(labels, everyone) {
		return []string{everyone}
	}
	slices.Sort(labels)
	return slices.DeleteFunc(slices.Compact(labels), func(label string) bool { return !im.addLabel(label, p) })
}

func (im *importer) addLabel(label string, p *property) bool {
	if label == events.DefaultPartition {
		im.note(noEffect, defaultTaken, p.Subject)
		return false
	}
	im.labels[label] = true
	return true
}

func (im *importer) defaultLabel(q *queue, out *events.Queue) {
	p := im.key(q, "default-node-label-expression")
	if p != nil {
		q.defaultLabel = cmp.Or(p.text(), events.DefaultPartition)
		im.sources.add(p, q.at, "default_partition")
	}
	if q.defaultLabel != events.DefaultPartition {
		im.labels[q.defaultLabel] = true
	}
	if !q.mayName(q.defaultPartition) {
		q.defaultPartition = events.DefaultPartition
	}
	switch {
	case q.isRoot() || q.defaultLabel == q.defaultPartition:
	case q.mayName(q.defaultLabel):
		q.defaultPartition, out.DefaultPartition = q.defaultLabel, q.defaultLabel
	case p == nil:
	case q.isLeaf():
		im.refuse(p.Subject, "the queue has no access to %q; add it to its %s", brief(q.defaultLabel), labelsKey)
	default:
		im.note(noEffect, "the queue has no access to its own default label", p.Subject)
	}
}

func (im *importer) labelShares(q *queue) events.Map[events.PartitionShare] {
	shares := events.Map[events.PartitionShare]{}
	q.labelKeys = map[string]bool{}
	for _, label := range im.keysBetween(q, labelsKey+".", ".maximum-am-resource-percent") {
		q.labelKeys[label] = true
	}
	for _, label := range im.keysBetween(q, labelsKey+".", ".capacity", ".maximum-capacity") {
		stem, at := labelsKey+"."+label+".", slices.Concat(q.at, []string{"on_partition", label})
		share, kept := events.PartitionShare{}, true
		for _, p := range []*property{im.key(q, stem+"maximum-capacity"), im.key(q, stem+"capacity")} {
			if p != nil {
				kept = im.addLabel(label, p)
				im.sources.add(p, at)
			}
		}
		if kept {
			q.labelKeys[label], share = true, im.shareOn(q, stem, at)
		}
		if share.Capacity.IsNothing() {
			share.Capacity = nil
		}
		if share != (events.PartitionShare{}) {
			shares[label] = share
		}
	}
	return shares
}

// noteLabels runs once all the labels are known.
func (im *importer) noteLabels() {
	labels := slices.Sorted(maps.Keys(im.labels))
	if !im.spend(len(labels) * len(im.queues)) {
		return
	}
	for _, label := range labels {
		im.note(missing, "the files do not say which labels are non-exclusive; list those under shared_partitions", Subject{Name: label})
		capped := fmt.Sprintf("these queues have access to the label %s but no key for it, so YARN caps them at 0 there (YARN-4415); "+
			"here they may use all of it, with no guarantee", brief(label))
		for _, q := range im.queues {
			if !q.isRoot() && q.mayName(label) && !q.labelKeys[label] {
				im.note(differs, capped, q.subject())
			}
		}
	}
}
