package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// ResolveQueue returns the full path of a queue that is given by its path, its path under root, or its unique name.
func (a *Allocator) ResolveQueue(name string) (path string, ok bool) {
	if paths := a.s.Policy.Resolve(name); len(paths) == 1 {
		return paths[0], true
	}
	return "", false
}

// Queues returns a row for each queue on each partition that has nodes or
// work, and on the default one. Parents come before their children, and
// siblings are in the order that they would be served.
func (a *Allocator) Queues() []events.QueueView {
	listing := queueListing{s: a.s, templateLeaves: map[*state.QueuePolicy][]string{}}
	for _, path := range a.s.BusyQueues() {
		if policy := a.s.Queue(a.s.FindQueue(path)).Policy; policy.IsTemplate {
			listing.templateLeaves[policy] = append(listing.templateLeaves[policy], path)
		}
	}
	listing.addPartition(events.DefaultPartition)
	for _, name := range a.s.PartitionNames() {
		p := a.s.Partition(a.s.FindPartition(name))
		if name != events.DefaultPartition && (p.Nodes > 0 || a.s.Account(p.Root).Pending+a.s.Account(p.Root).Blocked > 0) {
			listing.addPartition(name)
		}
	}
	return listing.rows
}

type queueListing struct {
	s              *state.State
	templateLeaves map[*state.QueuePolicy][]string // the paths of the leaves of each template
	partition      state.Partition
	rows           []events.QueueView
}

// listedQueue is a queue on one partition. An idle queue has no account, so its allowance is worked out here.
type listedQueue struct {
	state.Queue
	account   *state.Account
	allowance state.Allowance
	past      resource.Vector
	rank      rules.QueueRank
}

func (l *queueListing) addPartition(name string) {
	l.partition = *l.s.Partition(l.s.FindPartition(name))
	l.partition.Name = name
	l.add(l.queue(events.RootQueue, l.s.Policy.Root, l.s.RootAllowance(l.partition.Total)))
}

func (l *queueListing) queue(path string, policy *state.QueuePolicy, allowance state.Allowance) *listedQueue {
	q := &listedQueue{Queue: state.Queue{Path: path, Policy: policy}, allowance: allowance}
	q.account = l.s.Account(l.s.FindAccount(l.s.FindQueue(path), l.s.FindPartition(l.partition.Name)))
	q.past = l.s.WeighedPast(state.PastKey{Queue: path, Partition: l.partition.Name})
	load := q.account.Used.Plus(&q.account.Reserved, 1).Plus(&q.past, 1)
	q.rank = rules.QueueRankOf(l.s, &q.Queue, &l.partition, &allowance.Guarantee, &load)
	return q
}

func (l *queueListing) row(q *listedQueue) events.QueueView {
	show := func(v *resource.Vector) events.Resources { return l.s.Names.Resources(v, &l.partition.Total) }
	row := events.QueueView{
		Queue: q.Path, Partition: l.partition.Name, Leaf: q.Policy.IsLeaf(), Access: q.Policy.HasAccess(l.partition.Name),
		Stopped:   q.Policy.State == events.QueueStopped,
		Guarantee: show(&q.allowance.Guarantee), Max: show(&q.allowance.Max), Used: show(&q.account.Used),
		Reserved: l.s.Names.Resources(&q.account.Reserved, &resource.Vector{}),
		Running:  int(q.account.Running), Pending: int(q.account.Pending), Blocked: int(q.account.Blocked),
	}
	if q.Policy.OrderedByPast() != 0 {
		row.PastUse = meanOf(l.s, &q.past, &l.partition.Total)
	}
	if q.Policy.SharesByUser {
		row.Users = pastsOfUsers(l.s, q.account)
	}
	return row
}

func (l *queueListing) add(q *listedQueue) {
	l.rows = append(l.rows, l.row(q))
	var children []*listedQueue
	child := func(path string, policy *state.QueuePolicy) {
		children = append(children, l.queue(path, policy, l.s.ChildAllowance(policy, l.partition.Name, &q.allowance)))
	}
	for _, policy := range q.Policy.Children {
		child(policy.Path, policy)
	}
	for _, path := range l.templateLeaves[q.Policy.TemplatePolicy] {
		child(path, q.Policy.TemplatePolicy)
	}
	slices.SortFunc(children, func(a, b *listedQueue) int { return a.rank.Compare(&b.rank) })
	for _, c := range children {
		l.add(c)
	}
}
