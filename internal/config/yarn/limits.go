package yarn

import (
	"cmp"
	"maps"
	"math"
	"strings"
	"time"

	"github.com/allot/allot/events"
)

// handDown copies root's settings to one of root's children.
func handDown(root, top *events.Queue) {
	top.State = cmp.Or(top.State, root.State)
	top.Allow = cmp.Or(top.Allow, root.Allow)
	top.MaxPriority = root.MaxPriority
	top.Preemptible = cmp.Or(top.Preemptible, root.Preemptible)
	top.MaxAllocation = overlay(root.MaxAllocation, top.MaxAllocation)
	top.UserWeights = overlay(root.UserWeights, top.UserWeights)
	if root.MaxRunningApps != nil {
		top.MaxRunningApps = new(min(*root.MaxRunningApps, *cmp.Or(top.MaxRunningApps, root.MaxRunningApps)))
	}
}

func overlay[M ~map[string]V, V any](under, over M) M {
	both := M{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}

func (im *importer) state(q *queue, out *events.Queue) {
	p := im.key(q, "state")
	switch strings.ToUpper(p.text()) {
	case "":
	case "STOPPED":
		q.stopped, out.State = true, events.QueueStopped
	case "RUNNING":
		if q.stopped {
			im.note(lenient, "YARN refuses a running queue under a stopped one; it is stopped too", p.Subject)
		}
	default:
		im.refuse(p.Subject, "expected RUNNING or STOPPED, got %q", brief(p.text()))
	}
}

// ordering imports a queue's priority among its siblings, and its ordering-policy, which orders a leaf's apps or a parent's children.
func (im *importer) ordering(q *queue, out *events.Queue) {
	if p := im.key(q, "priority"); im.integer(p, 0) != 0 {
		if !q.isRoot() && q.parent.byPriority {
			out.Priority = im.integer(p, 0)
		} else {
			im.note(noEffect, "in YARN too, a queue's priority counts only if its parent's ordering-policy is priority-utilization", p.Subject)
		}
	}
	p := im.key(q, "ordering-policy")
	policy := strings.ToLower(p.text())
	forParents := policy == "utilization" || policy == "priority-utilization"
	switch {
	case policy == "":
	case !q.isLeaf() && forParents:
		q.byPriority = policy == "priority-utilization"
	case !q.isLeaf():
		im.note(noEffect, "a parent is ordered by utilization or priority-utilization, and hands no order of apps down; YARN 3.4 refuses this", p.Subject)
	case forParents:
		im.note(noEffect, "this order is for parents, so the leaf stays fifo; YARN 3.4 refuses this", p.Subject)
	case policy == "fair" || strings.HasSuffix(policy, ".fairorderingpolicy"):
		out.Ordering = events.OrderingFair
		if im.calculator == events.CalculatorDominant {
			im.note(differs, "fair order goes by dominant share, where YARN's goes by memory alone", p.Subject)
		}
	case policy != "fifo" && !strings.HasSuffix(policy, ".fifoorderingpolicy"):
		im.note(differs, "Allot has no such order, so the leaf is fifo", p.Subject)
	}
}

// userLimit sets the limit on leaves only, since it is inherited in Allot but not in YARN.
func (im *importer) userLimit(q *queue, out *events.Queue) {
	im.userWeights(q, out)
	if !q.isLeaf() {
		return
	}
	factor := im.key(q, "user-limit-factor")
	if !q.flexible {
		factor = cmp.Or(factor, im.get(prefix+"user-limit-factor"))
	}
	if !factor.isOff() && (factor != nil || !q.flexible) {
		out.UserLimitFactor = new(im.number(factor, 1))
		im.sources.add(factor, q.at, "user_limit_factor")
		im.assume(factor, "user-limit-factor", "1", "user_limit_factor keeps each user within the leaf's guarantee, even on an idle cluster", q.subject())
	}
	p := cmp.Or(im.key(q, "minimum-user-limit-percent"), im.get(prefix+"minimum-user-limit-percent"))
	percent := im.number(p, 100)
	if percent.Float64() > 100 {
		percent = hundred
		im.note(lenient, overHundred, p.Subject)
	}
	// 100 is the default, but user weights have no effect unless one of the two limits is set.
	if percent != hundred || q.weighsUsers && out.UserLimitFactor == nil {
		out.MinUserPercent = &percent
		im.assume(p, "minimum-user-limit-percent", "100", "min_user_percent is set, so that the users' weights count", q.subject())
	}
}

func (im *importer) userWeights(q *queue, out *events.Queue) {
	const before, after = "user-settings.", ".weight"
	out.UserWeights = events.Map[events.Number]{}
	for _, user := range im.keysBetween(q, before, after) {
		if p := im.key(q, before+user+after); im.usable(user, p) {
			q.weighsUsers, out.UserWeights[user] = true, im.number(p, 1)
			im.sources.add(p, q.at, "user_weights", user)
		}
	}
}

func (im *importer) appLimits(q *queue, out *events.Queue) {
	parallel := cmp.Or(im.key(q, "max-parallel-apps"), im.get(prefix+"max-parallel-apps"))
	if n := im.integer(parallel, math.MaxInt32); n >= 0 && n < math.MaxInt32 {
		out.MaxRunningApps = &n
		im.sources.add(parallel, q.at, "max_running_apps")
		if q.isRoot() && len(q.children) > 1 {
			im.note(differs, "root has no limit of its own, so this limits each of its children and not their sum", parallel.Subject)
		}
	}
	// A negative lifetime inherits the parent's, and 0 means no limit.
	if p := im.key(q, "maximum-application-lifetime"); im.integer(p, -1) >= 0 {
		q.lifetime = p
	}
	if !q.isLeaf() {
		return
	}
	if seconds := im.integer(q.lifetime, 0); seconds > 0 {
		out.MaxRun = new(events.Duration(time.Duration(seconds) * time.Second))
		im.sources.add(q.lifetime, q.at, "max_run")
		im.note(differs, "max_run times each allocation from its start, where YARN times the app from its submission", q.lifetime.Subject)
	}
	if p := im.key(q, "maximum-applications"); im.integer(p, -1) >= 0 {
		out.MaxPending = new(im.integer(p, 0))
		im.sources.add(p, q.at, "max_pending")
		im.note(differs, "max_pending counts the requests that wait, where YARN counts the apps that wait or run", p.Subject)
	}
}

func (im *importer) sizeLimits(q *queue, out *events.Queue) {
	out.MaxAllocation = events.Resources{}
	if q.isRoot() {
		out.MaxAllocation = im.clusterAllocation(maximum)
		if p := im.get("yarn.cluster.max-application-priority"); p != nil {
			out.MaxPriority = new(im.integer(p, 0))
			im.note(differs, "a priority above max_priority is rejected, where YARN lowers it", p.Subject)
		} else if im.hasSite {
			im.note(differs, "priorities count, where YARN lowers them all to 0 while yarn.cluster.max-application-priority is unset")
		}
	}
	p := im.key(q, "maximum-allocation")
	if p.text() == "" {
		memory, cores := im.key(q, "maximum-allocation-mb"), im.key(q, "maximum-allocation-vcores")
		im.setAmount(out.MaxAllocation, "memory", memory)
		im.setAmount(out.MaxAllocation, "vcores", cores)
		p = cmp.Or(memory, cores)
	} else {
		for name, amount := range im.pairs(p) {
			out.MaxAllocation[name] = im.quantity(p, name, amount)
		}
	}
	im.sources.add(p, q.at, "max_allocation")
}

func (im *importer) preemptible(q *queue, out *events.Queue) {
	p := im.key(q, "disable_preemption")
	if protected := im.flag(p, q.protected); protected != q.protected {
		q.protected, out.Preemptible = protected, new(!protected)
		if !im.preempts {
			im.note(missing, "preemption is off, so this is kept for when you set preemption: {enabled: true}", p.Subject)
		}
	}
}
