package yarn

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/allot/allot/events"
)

const overHundred = "more than 100% can never be had, so it is read as 100%"

var hundred = events.Whole(100)

// resourceNames are Allot's names for YARN's resources. Others keep theirs.
var resourceNames = map[string]string{
	"memory": events.Memory, "memory-mb": events.Memory, "vcores": events.CPU, "yarn.io/gpu": events.GPU,
}

func resourceName(name string) string { return cmp.Or(resourceNames[strings.ToLower(name)], name) }

func uniform(basis events.Basis, n int) *events.Share {
	return &events.Share{All: events.Portion{Basis: basis, Number: events.Whole(n)}}
}

// shares imports a queue's capacity and maximum, on the default partition and on each label.
func (im *importer) shares(q *queue, out *events.Queue) {
	own := im.shareOn(q, "", q.at)
	out.Max, out.OnPartition = own.Max, im.labelShares(q)
	out.Capacity = cmp.Or(own.Capacity, uniform(events.Percent, 0))
	if q.flexible {
		out.Capacity = own.Capacity // both default to 1w
	} else if !q.isRoot() {
		im.assume(im.key(q, "capacity"), "capacity", "0", "the queue is guaranteed nothing on the default partition", q.subject())
	}
	guaranteed := out.Capacity == nil || !out.Capacity.IsNothing() || len(out.OnPartition) > 0
	if q.isLeaf() && !guaranteed && (out.Max == nil || !out.Max.IsNothing()) {
		im.note(differs, "a leaf with no capacity runs work on idle room, where YARN's default limits let it take no app", q.subject())
	}
}

// shareOn reads the capacity and maximum-capacity keys that start with stem. A value at its default is left nil.
func (im *importer) shareOn(q *queue, stem string, at []string) events.PartitionShare {
	capacity, limit := im.key(q, stem+"capacity"), im.key(q, stem+"maximum-capacity")
	if q.isRoot() {
		for _, p := range []*property{capacity, limit} {
			if n, _ := events.ParseNumber(p.text()); p != nil && n != hundred {
				im.note(noEffect, "root always has all of every partition", p.Subject)
			}
		}
		return events.PartitionShare{}
	}
	im.sources.add(capacity, at, "capacity")
	im.sources.add(limit, at, "max")
	if capacity.isOff() {
		im.note(lenient, "YARN refuses a capacity of -1; it is read as none", capacity.Subject)
	}
	share := events.PartitionShare{Capacity: im.share(capacity), Max: im.share(limit)}
	if most := share.Max; most != nil && most.Each == nil && most.All.Basis == events.Percent && most.All.Number.Float64() >= 100 {
		share.Max = nil
		if most.All.Number != hundred {
			im.note(lenient, overHundred, limit.Subject)
		}
	}
	return share
}

// share parses 30, 3w or [memory=10240,vcores=50%]. It returns nil if the property is unset.
func (im *importer) share(p *property) *events.Share {
	if p.text() == "" || p.isOff() {
		return nil
	}
	if !strings.HasPrefix(p.text(), "[") {
		portion, relative := im.relative(p, p.text())
		if !relative {
			portion = events.Portion{Basis: events.Percent, Number: im.number(p, 0)}
		}
		return &events.Share{All: portion}
	}
	each := map[string]events.Portion{}
	for name, amount := range im.pairs(p) {
		portion, relative := im.relative(p, amount)
		if !relative {
			portion.Number = im.quantity(p, name, amount).Number(name)
		}
		each[name] = portion
		im.noteUncounted(p, name)
	}
	if len(each) == 0 || im.legacyMode && each[events.Memory] == (events.Portion{}) {
		im.note(noEffect, "in YARN too, amounts with no memory count as unset", p.Subject)
		return nil
	}
	return &events.Share{Each: each}
}

// relative parses a percentage or a weight. It returns false if text ends in neither % nor w.
func (im *importer) relative(p *property, text string) (events.Portion, bool) {
	for _, basis := range []events.Basis{events.Percent, events.Weight} {
		if digits, found := strings.CutSuffix(strings.ToLower(text), string(basis)); found {
			n, err := events.ParseNumber(digits)
			if err != nil {
				im.refuse(p.Subject, "%v", err)
			}
			return events.Portion{Basis: basis, Number: n}, true
		}
	}
	return events.Portion{}, false
}

// pairs yields the resources of a list such as [memory=4Gi,vcores=2], by Allot's names. The brackets are optional.
func (im *importer) pairs(p *property) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, pair := range splitList(strings.Trim(p.text(), "[]")) {
			name, amount, found := strings.Cut(pair, "=")
			if !found {
				im.refuse(p.Subject, "expected amounts such as memory=4096,vcores=2, got %q", brief(pair))
			}
			if !found || !yield(resourceName(strings.TrimSpace(name)), strings.TrimSpace(amount)) {
				return
			}
		}
	}
}

// quantity parses an amount. Bytes are in MiB unless a unit is given, and memory is rounded down to a whole MiB.
func (im *importer) quantity(p *property, resource, text string) events.Quantity {
	if events.CountsBytes(resource) && strings.TrimRightFunc(text, unicode.IsLetter) == text {
		text += "Mi"
	}
	amount, err := events.ParseQuantity(resource, text)
	if err != nil {
		im.refuse(p.Subject, "%s: %v", brief(resource), err)
	}
	if resource == events.Memory {
		amount -= amount % events.MiB
	}
	return amount
}

// setAmount sets one resource, given by YARN's name for it, if the property has a value.
func (im *importer) setAmount(size events.Resources, name string, p *property) {
	name = resourceName(name)
	if p.text() != "" && !p.isOff() {
		size[name] = im.quantity(p, name, p.text())
	}
}

// noteSums adds a note if the percentages of a parent's children sum to less than 100, which YARN refuses.
func (im *importer) noteSums(q *queue, out *events.Queue) {
	if !im.legacyMode {
		return
	}
	sums := map[string]float64{}
	add := func(partition string, capacity *events.Share) {
		switch {
		case capacity == nil:
		case capacity.Each == nil && capacity.All.Basis == events.Percent:
			sums[partition] += capacity.All.Number.Float64()
		default:
			sums[partition] = math.Inf(1)
		}
	}
	for _, child := range out.Queues {
		add(events.DefaultPartition, child.Capacity)
		for label, share := range child.OnPartition {
			add(label, share.Capacity)
		}
	}
	mayBeZero := im.flag(im.key(q, "allow-zero-capacity-sum"), false) || !q.isRoot() && out.Capacity.IsNothing()
	for _, partition := range slices.Sorted(maps.Keys(sums)) {
		if sum := sums[partition]; sum < 99.95 && (sum > 0 || partition == events.DefaultPartition && !mayBeZero) {
			im.note(lenient, "YARN refuses children whose capacities add up to less than 100%; the rest is guaranteed to nobody",
				Subject{Name: q.path + ", on the partition " + partition})
		}
	}
}
