package fix

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// maxExtra is the most allocations that a limit may be raised to admit.
const maxExtra = 4096

// setting is a new value for one key of one queue.
type setting struct {
	queue, key string
	// set changes the key in a copy of the queue's config, and returns its new value.
	set func(*events.Queue) any
	// text describes the change.
	text string
	// raises is the max that it replaces with an absolute amount, if any.
	raises *events.Limit
}

// raisedLimits returns a knob that raises every limit in the explanation, by enough for as many more allocations as
// its level. A user limit can be raised by user_limit_factor or by the user's weight, so it may give two knobs.
func raisedLimits(cluster *allocator.Allocator, why *events.Why) []knob {
	limits := slices.DeleteFunc(slices.Clone(why.Limits), func(l events.Limit) bool {
		return l.Code == events.LimitGang || l.Code == events.LimitGrantRate || l.Code == events.LimitMaxRunning || l.Code == events.LimitNoAccess ||
			l.Partition != "" && l.Partition != why.Partition
	})
	if len(limits) == 0 {
		return nil
	}
	leaf, user, inCluster := state.NewPolicy(cluster.Config()).Lookup(why.Queue), why.Request.User(), resourcesOf(cluster)
	raise := func(name string, byFactor bool) knob {
		limits := slices.Clip(limits)
		learn := func(r *result) bool {
			further := furtherMaxes(r, limits)
			limits = append(limits, further...)
			return len(further) > 0
		}
		return knob{name: name, severity: raiseLimit, levels: maxExtra, helps: hasLimits, learn: learn, set: func(d *draft, level int) string {
			var texts []string
			for _, l := range limits {
				if l.Code == events.LimitQueueMax && maxFor(&l, level) <= l.Limit.Quantity(l.Key) {
					continue
				}
				s := settingFor(leaf, &l, level, user, byFactor, inCluster)
				d.settings, texts = append(d.settings, s), append(texts, s.text)
			}
			return strings.Join(texts, ", and ")
		}}
	}
	knobs := []knob{raise("limits", false)}
	if slices.ContainsFunc(limits, func(l events.Limit) bool { return l.Code == events.LimitUser }) && leaf.UserLimitFactor != nil {
		knobs = slices.Insert(knobs, 0, raise("factor", true))
	}
	return knobs
}

// furtherMaxes returns the queue maxes that a trial ran into and that are not yet known. Their Used leaves out what the trial started.
func furtherMaxes(r *result, known []events.Limit) (further []events.Limit) {
	if r.why.Findings == nil {
		return nil
	}
	for _, l := range r.why.Limits {
		same := func(k events.Limit) bool { return k.Code == l.Code && k.Queue == l.Queue && k.Key == l.Key }
		if l.Code == events.LimitQueueMax && l.Partition == r.why.Partition && !slices.ContainsFunc(known, same) {
			l.Used = max(0, l.Used.Quantity(l.Key)-l.Need.Quantity(l.Key)*events.Quantity(r.starts)).Number(l.Key)
			further = append(further, l)
		}
	}
	return further
}

func hasLimits(why *events.Why) bool {
	return why.Verdict == events.VerdictLimit || why.Verdict == events.VerdictNeverFits
}

func settingFor(leaf *state.QueuePolicy, l *events.Limit, level int, user string, byFactor bool, resources []string) setting {
	switch l.Code {
	case events.LimitQueueMax:
		return raiseMax(l, level, resources)
	case events.LimitApps:
		apps := int(l.Used.Float64()) + level
		return setting{l.Queue, "max_running_apps", func(q *events.Queue) any { q.MaxRunningApps = &apps; return apps },
			fmt.Sprintf("raise the max_running_apps of %s from %v to %d", l.Queue, l.Limit, apps), nil}
	case events.LimitStrictOrder:
		return setting{l.Queue, "ordering", func(q *events.Queue) any { q.Ordering = events.OrderingFIFO; return q.Ordering },
			fmt.Sprintf("change the ordering of %s from strict to fifo", l.Queue), nil}
	default:
		return raiseUserLimit(leaf, l, level, user, byFactor)
	}
}

// maxFor returns the max that has headroom for that many more allocations.
func maxFor(l *events.Limit, allocations int) events.Quantity {
	return l.Used.Quantity(l.Key) + min(l.Need.Quantity(l.Key), math.MaxInt64/2/maxExtra)*events.Quantity(allocations)
}

func raiseMax(l *events.Limit, level int, resources []string) setting {
	amount := maxFor(l, level)
	raised := func(before *events.Share) *events.Share {
		return withPortion(before, resources, l.Key, events.Portion{Basis: events.Absolute, Number: amount.Number(l.Key)})
	}
	text := fmt.Sprintf("from %s to %s %s", l.Limit.Quantity(l.Key).Text(l.Key), amount.Text(l.Key), l.Key)
	if l.Partition == events.DefaultPartition {
		return setting{l.Queue, "max", func(q *events.Queue) any { q.Max = raised(q.Max); return q.Max },
			fmt.Sprintf("raise the max of %s %s", l.Queue, text), l}
	}
	return setting{l.Queue, "on_partition", func(q *events.Queue) any {
		share := q.OnPartition[l.Partition]
		share.Max = raised(share.Max)
		q.OnPartition = with(q.OnPartition, l.Partition, share)
		return q.OnPartition
	}, fmt.Sprintf("raise the max of %s on %s %s", l.Queue, l.Partition, text), l}
}

// resourcesOf returns the standard resources, and any others that the nodes have.
func resourcesOf(cluster *allocator.Allocator) []string {
	all := events.Resources{events.CPU: 0, events.Memory: 0, events.GPU: 0, events.Disk: 0}
	for _, row := range cluster.Queues() {
		maps.Copy(all, row.Max)
	}
	return all.Names()
}

// withPortion returns a copy of a max with a new portion for one resource. A percentage of all resources still applies to the others.
func withPortion(before *events.Share, resources []string, resource string, portion events.Portion) *events.Share {
	each := map[string]events.Portion{}
	if before != nil {
		maps.Copy(each, before.Each)
		for _, name := range resources {
			if kept, given := before.Of(name); given {
				each[name] = kept
			}
		}
	}
	each[resource] = portion
	return &events.Share{Each: each}
}

func with[M ~map[string]V, V any](m M, key string, value V) M {
	changed := M{}
	maps.Copy(changed, m)
	changed[key] = value
	return changed
}

// raiseUserLimit scales the limit up to what the user would be using just before the last new allocation starts.
func raiseUserLimit(leaf *state.QueuePolicy, l *events.Limit, level int, user string, byFactor bool) setting {
	scaled := func(before events.Number) events.Number {
		wanted := float64(level)
		if l.Limit.Float64() > 0 {
			wanted = before.Float64() * (l.Used.Float64() + float64(level-1)*l.Need.Float64()) / l.Limit.Float64()
		}
		tenths, _ := events.ParseNumber(strconv.FormatFloat(math.Ceil(wanted*10)/10, 'f', 1, 64))
		return tenths
	}
	if byFactor {
		before := *leaf.UserLimitFactor
		factor := scaled(before)
		return setting{l.Queue, "user_limit_factor", func(q *events.Queue) any { q.UserLimitFactor = &factor; return factor },
			fmt.Sprintf("raise the user_limit_factor of %s from %v to %v", l.Queue, before, factor), nil}
	}
	return raiseWeight(leaf, l.Queue, user, scaled)
}

func raiseWeight(leaf *state.QueuePolicy, queue, user string, raised func(events.Number) events.Number) setting {
	before, given := leaf.WeightOf(user)
	if !given {
		before = events.Whole(1)
	}
	weight := raised(before)
	return setting{queue, "user_weights", func(q *events.Queue) any { q.UserWeights = with(q.UserWeights, user, weight); return q.UserWeights },
		fmt.Sprintf("raise the weight of %s in %s from %v to %v", user, queue, before, weight), nil}
}

// applySettings returns the changed config, and the JSON of each new value.
func applySettings(config *events.Config, settings []setting) (*events.Config, []string) {
	values := make([]string, len(settings))
	for i, s := range settings {
		config, _ = config.WithQueue(s.queue, func(q *events.Queue) {
			value, _ := json.Marshal(s.set(q)) // config types always marshal
			values[i] = string(value)
		})
	}
	return config, values
}
