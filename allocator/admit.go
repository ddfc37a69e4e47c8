package allocator

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// mostListed bounds the names that an error lists.
const mostListed = 8

// admit accepts a new request, with its defaults filled in.
func (a *Allocator) admit(r *events.Request) *events.Error {
	id, digest := events.NewRequestID(a.step.sender, r.ID), r.Digest()
	if earlier, outcome := a.digestOf(id); earlier == digest {
		a.unchanged(id, outcome)
		return nil
	} else if earlier != "" {
		return refusal(events.CodeConflict, id, "id: %s is already the id of a different request; use a new one", id)
	}
	accepted := &events.Accepted{
		Request: id, App: cmp.Or(r.App, r.ID), Count: r.Size(), Priority: r.Priority,
		Constraints: r.Constraints, Gang: r.Gang, Estimate: r.Estimate, MaxWait: r.MaxWait,
		Requeue: r.Requeue == nil || *r.Requeue, Payload: r.Payload, Digest: digest,
		MaxRunning: r.MaxRunning, Retries: r.Retries, MaxRun: r.MaxRun, RequeueAtMaxRun: r.RequeueAtMaxRun, Grace: r.Grace,
	}
	if r.Indexes != "" {
		indexes, _ := events.ParseIndexes(r.Indexes) // it was checked when it was decoded
		accepted.Indexes = indexes.String()
	}
	if len(r.Labels) > 0 {
		accepted.Labels = r.Labels
	}
	if r.Prefer != nil && len(r.Prefer.Hosts)+len(r.Prefer.Racks) > 0 {
		accepted.Prefer = r.Prefer
	}
	if err := cmp.Or(rules.AdmitDedicated(a.step.sender, r), a.assign(r, accepted), a.checkUnit("not_before", r.NotBefore), a.block(r, accepted)); err != nil {
		err.Request = id
		return err
	}
	a.emit(accepted)
	if rules.PricesAreDue(a.s) {
		a.reprice()
	}
	return nil
}

// reprice decides new prices for defrag, if that is in use and any request has asked for a GPU.
func (a *Allocator) reprice() {
	if pricing := &a.s.Pricing; rules.UsesPrices(a.s) && len(pricing.Classes)+len(pricing.Prices) > 0 {
		a.emit(rules.Prices(a.s))
	}
}

// digestOf returns the digest of the request that has or had an id, and its outcome if it has ended.
func (a *Allocator) digestOf(id events.RequestID) (string, events.Outcome) {
	if live := a.s.FindRequest(id); live != 0 {
		return a.s.Request(live).Digest, ""
	}
	if ended := a.s.FindEnded(id); ended != nil {
		return ended.Digest, ended.Outcome
	}
	return "", ""
}

// assign fills in the queue, the partition and the resources, if the queue admits the request.
func (a *Allocator) assign(r *events.Request, accepted *events.Accepted) *events.Error {
	path, leaf, err := a.findLeaf(r.Queue)
	if err != nil {
		return err
	}
	accepted.Queue, accepted.Partition = path, cmp.Or(r.Partition, leaf.DefaultPartition)
	accepted.Resources = r.Resources
	if err := a.checkQueue(path, leaf, a.step.sender, accepted); err != nil {
		return err
	}
	accepted.Resources = a.roundUp(r.Resources, leaf)
	return nil
}

// checkQueue says why a leaf does not admit a user's request, if it does not.
func (a *Allocator) checkQueue(path string, leaf *state.QueuePolicy, user string, r *events.Accepted) *events.Error {
	return cmp.Or(a.checkAdmissible(path, leaf, user, r), checkTimes(r, path, leaf), a.checkLeaves(path, leaf), a.checkBacklog(leaf, path))
}

// checkAdmissible is the part of checkQueue that also applies to a higher count.
func (a *Allocator) checkAdmissible(path string, leaf *state.QueuePolicy, user string, r *events.Accepted) *events.Error {
	switch {
	case leaf.State == events.QueueStopped:
		return refusal(events.CodeQueueLimit, "", "queue: %s is stopped, and takes no new requests", path)
	case !a.s.Policy.Allows(path, leaf, user):
		return notAllowed(path, user)
	case !leaf.MayName(r.Partition):
		return refusal(events.CodeForbidden, "", "partition: %s has no access to %s", path, r.Partition)
	}
	return cmp.Or(checkSize(r.Resources, path, leaf), checkPriority(r.Priority, path, leaf))
}

func notAllowed(path, user string) *events.Error {
	return refusal(events.CodeForbidden, "", "queue: %s does not allow %s to submit", path, user)
}

// findLeaf returns the leaf that a request names or, if it names none, the one that its user is mapped to.
func (a *Allocator) findLeaf(named string) (string, *state.QueuePolicy, *events.Error) {
	policy, name, how := a.s.Policy, named, ""
	if named == "" {
		name, how = policy.QueueFor(a.step.sender), "none was named, and "
	}
	paths := policy.Resolve(name)
	switch {
	case len(paths) == 0:
		return "", nil, refusal(events.CodeNotFound, "", "queue: %sthere is no queue %s; the leaves are %s",
			how, name, listSome(policy.Leaves()))
	case len(paths) > 1:
		return "", nil, refusal(events.CodeInvalid, "", "queue: %s%s could be any of %s; give its path", how, name, listSome(paths))
	}
	leaf := policy.Lookup(paths[0])
	if !leaf.IsLeaf() {
		return "", nil, refusal(events.CodeInvalid, "", "queue: %s%s is a parent, and only leaves take requests", how, paths[0])
	}
	return paths[0], leaf, nil
}

func listSome(names []string) string {
	if len(names) == 0 {
		return "all made from templates"
	}
	list := strings.Join(names[:min(len(names), mostListed)], ", ")
	if len(names) > mostListed {
		list += " and " + strconv.Itoa(len(names)-mostListed) + " more"
	}
	return list
}

// roundUp rounds an ask up to min_allocation, but not past max_allocation.
func (a *Allocator) roundUp(ask events.Resources, leaf *state.QueuePolicy) events.Resources {
	if len(a.s.Policy.MinAllocation) == 0 {
		return ask
	}
	rounded := make(events.Resources, len(ask))
	for name, amount := range ask {
		up := events.Quantity(resource.RoundUp(int64(amount), int64(a.s.Policy.MinAllocation[name])))
		if most, limited := leaf.MaxAllocation[name]; limited {
			up = min(up, most)
		}
		if name == events.GPU && up > events.Unit {
			up -= up % events.Unit
		}
		rounded[name] = up
	}
	return rounded
}

func checkSize(ask events.Resources, path string, leaf *state.QueuePolicy) *events.Error {
	for _, name := range leaf.MaxAllocation.Names() {
		if most := leaf.MaxAllocation[name]; ask[name] > most {
			return refusal(events.CodeQueueLimit, "", "resources.%s: %s is more than the max_allocation of %s, which is %s",
				name, ask[name].Text(name), path, most.Text(name))
		}
	}
	return nil
}

func checkPriority(priority int, path string, leaf *state.QueuePolicy) *events.Error {
	if leaf.MaxPriority != nil && priority > *leaf.MaxPriority {
		return refusal(events.CodeQueueLimit, "", "priority: %d is more than the max_priority of %s, which is %d",
			priority, path, *leaf.MaxPriority)
	}
	return nil
}

func checkTimes(r *events.Accepted, path string, leaf *state.QueuePolicy) *events.Error {
	switch {
	case leaf.MaxRun != nil && *leaf.MaxRun != 0 && r.MaxRun > *leaf.MaxRun:
		return refusal(events.CodeQueueLimit, "", "max_run: %v is more than the max_run of %s, which is %v", r.MaxRun, path, *leaf.MaxRun)
	case r.Grace != nil && *r.Grace > *leaf.MaxGrace:
		return refusal(events.CodeQueueLimit, "", "grace: %v is more than the max_grace of %s, which is %v", *r.Grace, path, *leaf.MaxGrace)
	}
	return nil
}

// checkLeaves refuses a request that would make one leaf too many from a template.
func (a *Allocator) checkLeaves(path string, leaf *state.QueuePolicy) *events.Error {
	if !leaf.IsTemplate || a.s.FindQueue(path) != 0 {
		return nil
	}
	if made := int(a.s.Queue(a.s.FindQueue(leaf.Parent.Path)).TemplateLeaves); made >= *leaf.Parent.MaxLeaves {
		return refusal(events.CodeQueueLimit, "", "queue: %s would be a new leaf; %s has %d with work, and its max_leaves is %d",
			path, leaf.Parent.Path, made, *leaf.Parent.MaxLeaves)
	}
	return nil
}

func (a *Allocator) checkBacklog(leaf *state.QueuePolicy, path string) *events.Error {
	for q := leaf; q != nil; q = q.Parent {
		if q != leaf {
			path = q.Path
		}
		if q.MaxWaiting == state.NoLimit {
			continue
		}
		queue := a.s.Queue(a.s.FindQueue(path))
		if waiting := int(queue.Waiting + queue.Blocked); waiting >= q.MaxWaiting {
			return refusal(events.CodeQueueLimit, "", "queue: %d requests wait in %s, and its max_pending is %d",
				waiting, path, q.MaxWaiting)
		}
	}
	return nil
}
