package naive

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/allot/allot/events"
)

func (a *Allocator) admit(sent *events.Request) *events.Rejected {
	id := events.NewRequestID(a.sender, sent.ID)
	if earlier, _ := a.find(id); earlier != nil && earlier.Digest == sent.Digest() {
		a.duplicate(id)
		return nil
	} else if earlier != nil {
		return reject(events.CodeConflict, id)
	}
	if a.asksForOthersNodes(sent) {
		return reject(events.CodeForbidden, id)
	}
	found := a.resolve(cmp.Or(sent.Queue, a.mappedQueue()))
	if len(found) == 0 {
		return reject(events.CodeNotFound, id)
	} else if len(found) > 1 || !found[0].isLeaf() {
		return reject(events.CodeInvalid, id)
	}
	leaf := found[0]
	partition := cmp.Or(sent.Partition, leaf.defaultPartition())
	if code := a.refusal(a.sender, sent, leaf, partition, true); code != "" {
		return reject(code, id)
	}
	if asksForTooLong(sent, leaf) || a.isOneLeafTooMany(leaf) {
		return reject(events.CodeQueueLimit, id)
	}
	dependencies, known := a.dependencies(sent)
	if !known {
		return reject(events.CodeNotFound, id)
	}
	a.accept(&request{Accepted: a.accepted(sent, leaf, partition), dependencies: dependencies})
	return nil
}

func (a *Allocator) accepted(sent *events.Request, leaf *queue, partition string) events.Accepted {
	accepted := events.Accepted{
		Request: events.NewRequestID(a.sender, sent.ID), Queue: leaf.path, App: cmp.Or(sent.App, sent.ID), Partition: partition,
		Resources: a.rounded(sent.Resources, leaf), Count: sent.Size(), Priority: sent.Priority,
		Constraints: sent.Constraints, MaxWait: sent.MaxWait, Requeue: *cmp.Or(sent.Requeue, new(true)),
		Payload: sent.Payload, Digest: sent.Digest(), Gang: sent.Gang, Estimate: sent.Estimate,
		MaxRunning: sent.MaxRunning, NotBefore: sent.NotBefore, Retries: sent.Retries, Labels: sent.Labels,
		MaxRun: sent.MaxRun, RequeueAtMaxRun: sent.RequeueAtMaxRun, Grace: sent.Grace,
	}
	if indexes, err := events.ParseIndexes(sent.Indexes); err == nil {
		accepted.Indexes = indexes.String()
	}
	if sent.Prefer != nil && len(sent.Prefer.Hosts)+len(sent.Prefer.Racks) > 0 {
		accepted.Prefer = sent.Prefer
	}
	return accepted
}

func (a *Allocator) accept(r *request) {
	for _, d := range r.dependencies {
		r.After = append(r.After, d.Dependency)
	}
	r.Blocked = a.mustWait(r) || r.doomedBy() != ""
	a.emit(new(r.Accepted))
	r.born, r.appBorn, r.userBorn, r.arrived, r.waitingSince, r.outcome = a.n, a.n, a.n, a.now, a.now, events.OutcomeCompleted
	for _, other := range a.requests {
		if other.app() == r.app() {
			r.appBorn = other.appBorn
		}
		if sameLine(other, r) && other.user() == r.user() {
			r.userBorn = other.userBorn
		}
	}
	a.requests, a.seen = append(a.requests, r), append(a.seen, r)
	if seen := uint(len(a.seen)); bits.OnesCount(seen) == 1 || seen%256 == 0 {
		a.reprice()
	}
}

func asksForTooLong(sent *events.Request, leaf *queue) bool {
	return millis(sent.MaxRun) > leaf.maxRun() || sent.Grace != nil && millis(*sent.Grace) > leaf.maxGrace()
}

func (a *Allocator) isOneLeafTooMany(leaf *queue) bool {
	made := filter(a.children(leaf.parent), func(q *queue) bool { return q.Queue == leaf.parent.Template })
	return leaf.Queue == leaf.parent.Template && !slices.ContainsFunc(a.requests, leaf.holds) && len(made) >= *cmp.Or(leaf.parent.MaxLeaves, new(10_000))
}

func (a *Allocator) asksForOthersNodes(sent *events.Request) bool {
	return slices.ContainsFunc(sent.Constraints, func(c events.Constraint) bool {
		return c.Attribute == events.DedicatedAttribute && slices.ContainsFunc(c.In, func(value string) bool {
			owner, _, _ := strings.Cut(value, "/")
			return owner != "*" && owner != a.sender
		})
	})
}

func (a *Allocator) mappedQueue() string {
	for _, m := range a.config.Mappings {
		if a.namesSender([]string{m.User, "@" + m.Group}) {
			return strings.ReplaceAll(m.Queue, "%user", events.Token(a.sender))
		}
	}
	return events.DefaultQueue
}

// resolve returns the queues that a name may mean.
func (a *Allocator) resolve(name string) []*queue {
	if q := a.queue(name); q != nil {
		return []*queue{q}
	}
	named := filter(a.queue(events.RootQueue).leaves(), func(q *queue) bool { return q.Name == name })
	if q := a.queue(events.RootQueue + "." + name); q != nil && (q.isLeaf() || len(named) == 0) {
		return []*queue{q}
	}
	return named
}

// refusal returns why a leaf will not have a user's request, or "".
func (a *Allocator) refusal(user string, sent *events.Request, leaf *queue, partition string, addsToBacklog bool) events.Code {
	if slices.ContainsFunc(leaf.lineage(), func(q *queue) bool { return q.State == events.QueueStopped }) {
		return events.CodeQueueLimit
	}
	if !a.allows(leaf, user) || !leaf.mayName(partition) {
		return events.CodeForbidden
	}
	for name, amount := range sent.Resources {
		if amount > leaf.maxAllocation(name) {
			return events.CodeQueueLimit
		}
	}
	backlog := filter(a.requests, (*request).isQueued)
	backlogged := func(q *queue) bool { return q.MaxPending != nil && len(filter(backlog, q.holds)) >= *q.MaxPending }
	if !leaf.allowsPriority(sent.Priority) || addsToBacklog && slices.ContainsFunc(leaf.lineage(), backlogged) {
		return events.CodeQueueLimit
	}
	return ""
}

func (a *Allocator) rounded(ask events.Resources, leaf *queue) events.Resources {
	rounded := events.Resources{}
	for name, amount := range ask {
		amount = min(roundUp(amount, a.config.MinAllocation[name]), leaf.maxAllocation(name))
		if name == events.GPU && amount > events.Unit {
			amount = roundDown(amount, events.Unit)
		}
		rounded[name] = amount
	}
	return rounded
}

func (a *Allocator) allows(leaf *queue, user string) bool {
	allowed := *inherited(leaf, func(q *queue) *[]string { return q.Allow })
	return a.names(allowed, user) || slices.Contains(allowed, events.LeafUser) && leaf.path == leaf.parent.path+"."+events.Token(user)
}

func (a *Allocator) namesSender(list []string) bool { return a.names(list, a.sender) }

func (a *Allocator) names(list []string, user string) bool {
	return slices.ContainsFunc(list, func(entry string) bool {
		group, isGroup := strings.CutPrefix(entry, "@")
		return entry == "*" || entry == user || isGroup && slices.Contains(a.config.Groups[group], user)
	})
}

// isAdmin goes by the path, since the queue of a finished request may be gone.
func (a *Allocator) isAdmin(path string) bool {
	for steps := strings.Split(path, "."); len(steps) > 0; steps = steps[:len(steps)-1] {
		if q := a.queue(strings.Join(steps, ".")); q != nil && a.namesSender(q.Admins) {
			return true
		}
	}
	return false
}
