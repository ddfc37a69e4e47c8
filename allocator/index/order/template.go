package order

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// templateLeaves has the entries of the leaves that one template has leaves. Each new leaf changes the guarantee of all
// of them, so keeping them by rank would move them all. Instead each is filed under its dominant resource, by how much
// it uses of that. Within one resource, that is their order under any guarantee.
//
// A new guarantee may make another resource dominant for a leaf. Its entry is then too early in the
// order, never too late, so it is moved only when a search reaches it.
type templateLeaves struct {
	// trees has a tree for the leaves that use nothing, and then one for each slot.
	trees []entryID
	// limit is the max that their summaries were made under.
	limit resource.Vector
}

func treeOf(slot resource.Slot) int { return int(slot - resource.NoSlot) }

func (m *templateLeaves) root(slot resource.Slot) *entryID {
	for len(m.trees) <= treeOf(slot) {
		m.trees = append(m.trees, 0)
	}
	return &m.trees[treeOf(slot)]
}

type templateRank struct {
	used int64
	path string
}

func (r *templateRank) compare(other *templateRank) int {
	if r.used != other.used {
		return cmp.Compare(r.used, other.used)
	}
	return strings.Compare(r.path, other.path)
}

type templateSummary struct {
	summary
	// blocked is the smallest max that would let through any lane that the present max hides.
	blocked resource.Bound
}

func (s *templateSummary) merge(other *templateSummary) {
	s.summary.merge(&other.summary)
	s.blocked.Lower(&other.blocked)
}

// fileTemplateLeaf inserts a template leaf's entry in its tree, or moves it there.
func (x *Index) fileTemplateLeaf(id entryID, a *state.Account, wasFiled bool) {
	e, used := x.entries.At(id), a.Load()
	slot := x.dominant(a, &used, e.slot)
	rank, sum := templateRank{used.At(slot), x.s.Queue(a.Queue).Path}, x.summarizeTemplateLeaf(e, a)
	if wasFiled && slot == e.slot {
		x.templateTrees.Move(x.templates[e.parent].root(slot), id, rank, sum)
		return
	}
	if wasFiled {
		x.templateTrees.Remove(x.templates[e.parent].root(e.slot), id)
	} else if parent := x.entries.At(e.parent); parent.templateLeaves == 0 {
		parent.templateLeaves, x.templates[e.parent] = 1, &templateLeaves{limit: x.s.Entitlement(a).Limit}
	} else {
		parent.templateLeaves++
	}
	e.slot = slot
	x.templateTrees.Insert(x.templates[e.parent].root(slot), id, rank, sum)
}

func (x *Index) removeTemplateLeaf(id entryID) {
	e := x.entries.At(id)
	x.templateTrees.Remove(x.templates[e.parent].root(e.slot), id)
	parent := x.entries.At(e.parent)
	parent.templateLeaves--
	if parent.templateLeaves == 0 {
		delete(x.templates, e.parent)
	}
}

// dominant returns an account's dominant resource, or NoSlot if its share is 0. It prefers the given slot in a tie.
func (x *Index) dominant(a *state.Account, used *resource.Vector, slot resource.Slot) resource.Slot {
	whole := &x.s.Entitlement(a).Guarantee
	if total := &x.s.Partition(a.Partition).Total; x.s.Share(whole, total).Num == 0 {
		whole = total
	}
	share := x.s.Share(used, whole)
	switch {
	case share.Num == 0:
		return resource.NoSlot
	case x.s.Policy.Calculator == events.CalculatorMemory:
		return resource.Memory
	}
	for next := resource.CPU; whole.At(slot) == 0 || share.Compare(resource.Ratio{Num: used.At(slot), Den: whole.At(slot)}) != 0; next++ {
		slot = next
	}
	return slot
}

func (x *Index) summarizeTemplateLeaf(e *entry, a *state.Account) templateSummary {
	sum := templateSummary{*x.laneTrees.Summary(e.lanes), resource.Nothing}
	if sum.awake == resource.Nothing || sum.awake.Within(new(x.headroom(a))) {
		return sum
	}
	sum.blocked, sum.awake = sum.awake, resource.Nothing
	for slot := range resource.Disk {
		if sum.blocked[slot] > 0 {
			sum.blocked[slot] = resource.Sum(sum.blocked[slot], a.Used.At(slot))
		}
	}
	return sum
}

func (x *Index) summaryOfTemplate(parent entryID) summary {
	sum := noLanes
	for _, root := range x.templates[parent].trees {
		if root != 0 {
			sum.merge(&x.templateTrees.Summary(root).summary)
		}
	}
	return sum
}

// reshareTemplate refiles the template leaves of a parent that a change in their max affects. With all, it refiles every one.
func (x *Index) reshareTemplate(parent entryID, all bool) {
	m, limit := x.templates[parent], x.s.Account(parent.account()).TemplateEntitlement().Limit
	grew := false
	for slot := range max(limit.Len(), m.limit.Len()) {
		grew, all = grew || limit.At(slot) > m.limit.At(slot), all || limit.At(slot) < m.limit.At(slot)
	}
	m.limit = limit
	if !grew && !all {
		return
	}
	room := headroomUnder(&limit, &resource.Vector{})
	wanted := func(sum *templateSummary) bool { return all || sum.blocked.Within(&room) }
	var entries []entryID
	for _, root := range m.trees {
		for id := x.templateTrees.First(root, wanted); id != 0; id = x.templateTrees.Next(id, wanted) {
			entries = append(entries, id)
		}
	}
	for _, id := range entries {
		x.refileEntry(id)
	}
}

// merger merges the trees of one template's leaves into the order that they are served in.
type merger struct {
	x *Index
	// heads has the next entry of each tree that has one left.
	heads []head
}

type head struct {
	entry entryID
	rank  rules.QueueRank
}

func (m *merger) begin(parent entryID, wanted func(*summary) bool) {
	leaves := m.x.templates[parent]
	for tree := 0; tree < len(leaves.trees); tree++ { // trees may be added meanwhile
		m.goOnFrom(m.x.templateTrees.First(leaves.trees[tree], wantedInTemplate(wanted)), wanted)
	}
}

func wantedInTemplate(wanted func(*summary) bool) func(*templateSummary) bool {
	return func(sum *templateSummary) bool { return wanted == nil || wanted(&sum.summary) }
}

// goOnFrom finds a tree's next head from an entry on. It moves the entries on the way that belong in other trees.
func (m *merger) goOnFrom(id entryID, wanted func(*summary) bool) {
	x := m.x
	for id != 0 {
		e, a := x.entries.At(id), x.s.Account(id.account())
		if x.dominant(a, new(a.Load()), e.slot) == e.slot {
			m.offer(id, a)
			return
		}
		next := x.templateTrees.Next(id, wantedInTemplate(wanted))
		x.fileTemplateLeaf(id, a, true)
		m.offer(id, a)
		id = next
	}
}

// offer makes an entry the head of its tree, unless that tree has an earlier head.
func (m *merger) offer(id entryID, a *state.Account) {
	offered, slot := head{id, m.x.queueRank(id, a)}, m.x.entries.At(id).slot
	i := slices.IndexFunc(m.heads, func(h head) bool { return m.x.entries.At(h.entry).slot == slot })
	if i < 0 {
		m.heads = append(m.heads, offered)
	} else if offered.rank.Compare(&m.heads[i].rank) < 0 {
		m.heads[i] = offered
	}
}

// first returns the index of the head that is served first, or -1.
func (m *merger) first() int {
	first := -1
	for i := range m.heads {
		if first < 0 || m.heads[i].rank.Compare(&m.heads[first].rank) < 0 {
			first = i
		}
	}
	return first
}

func (m *merger) pass(i int, wanted func(*summary) bool) {
	id := m.heads[i].entry
	m.heads = slices.Delete(m.heads, i, i+1)
	m.goOnFrom(m.x.templateTrees.Next(id, wantedInTemplate(wanted)), wanted)
}
