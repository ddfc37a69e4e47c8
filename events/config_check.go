package events

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"
)

// percentSlack is how far percentages may add up past 100, in millionths of a point. It allows thirds written as 33.34.
const percentSlack = 50_000

func (c *Config) check() *Error {
	err := cmp.Or(
		checkMinAllocation(c.MinAllocation).at("min_allocation"),
		checkEach(c.SharedPartitions, checkOtherPartition).at("shared_partitions"),
		checkHalfLife(c.HalfLife).at("half_life"),
		checkCount(*cmp.Or(c.MaxLosses, new(0)), math.MaxInt32).at("max_losses"),
		checkEntries(c.Groups, checkGroup).at("groups"),
		checkEach(c.Admins, checkPrincipal).at("admins"),
		checkEach(c.Mappings, Mapping.check).at("mappings"),
		checkSiblings(c.Queues, []string{"*"}).at("queues"))
	if err == nil && len(encode(c)) > maxEncodedConfigBytes {
		err = failf(CodeTooLarge, "the config is more than %d KiB once it is encoded", maxEncodedConfigBytes>>10)
	}
	return err
}

// checkEntries returns the first error in the order of the keys.
func checkEntries[V any](m Map[V], check func(key string, value V) *Error) *Error {
	for _, key := range sortedKeys(m) {
		if err := check(key, m[key]); err != nil {
			return err.at(key)
		}
	}
	return nil
}

func checkMinAllocation(step Resources) *Error {
	if gpus := step[GPU]; gpus != 0 && Unit%gpus != 0 && gpus%Unit != 0 {
		return invalidf("must be whole devices, or divide a device evenly").at(GPU)
	}
	return nil
}

func checkOtherPartition(name string) *Error {
	if name == DefaultPartition {
		return invalidf("this is for partitions other than %q", DefaultPartition)
	}
	return checkName(name)
}

func checkGroup(name string, members []string) *Error {
	return cmp.Or(checkName(name), checkEach(members, checkName))
}

// checkPrincipal accepts a user, an @group, or * for everyone.
func checkPrincipal(name string) *Error { return checkNameOrAll(strings.TrimPrefix(name, "@")) }

func checkNameOrAll(name string) *Error {
	if name == "*" {
		return nil
	}
	return checkName(name)
}

func (m Mapping) check() *Error {
	if (m.User == "") == (m.Group == "") {
		return invalidf("give just one of user and group")
	}
	who := checkName(m.Group).at("group")
	if m.User != "" {
		who = checkNameOrAll(m.User).at("user")
	}
	return cmp.Or(who, checkQueuePath(strings.ReplaceAll(m.Queue, "%user", "u")).at("queue"))
}

// checkSiblings checks the children of a queue that has access to the given partitions.
func checkSiblings(queues []Queue, access []string) *Error {
	seen := make(map[string]bool, len(queues))
	err := checkEach(queues, func(q Queue) *Error {
		if seen[q.Name] {
			return invalidf("there are two queues named %s here", quote(q.Name)).at("name")
		}
		seen[q.Name] = true
		return cmp.Or(checkQueueName(q.Name).at("name"), q.check(access))
	})
	if err != nil {
		return err
	}
	return checkPercentages(queues)
}

func (q *Queue) check(access []string) *Error {
	if q.Partitions != nil {
		access = *q.Partitions
	}
	return cmp.Or(
		checkMax(q.Max).at("max"),
		checkEach(*cmp.Or(q.Allow, new([]string)), q.checkAllowed).at("allow"),
		checkHalfLife(q.HalfLife).at("half_life"),
		q.checkMaxLeaves().at("max_leaves"),
		checkEach(q.Admins, checkPrincipal).at("admins"),
		checkEach(*cmp.Or(q.Partitions, new([]string)), checkNameOrAll).at("partitions"),
		checkDefaultPartition(q.DefaultPartition, access).at("default_partition"),
		checkEntries(q.OnPartition, checkOnPartition).at("on_partition"),
		checkNotNegative(q.MaxRunningApps).at("max_running_apps"),
		checkNotNegative(q.MaxPending).at("max_pending"),
		q.checkUserLimit(),
		q.checkTemplate(access).at("template"),
		checkSiblings(q.Queues, access).at("queues"))
}

func (q *Queue) checkAllowed(name string) *Error {
	switch isTemplate := q.Name == ""; {
	case name != LeafUser:
		return checkPrincipal(name)
	case !isTemplate:
		return invalidf("%s is only for a template, whose leaves are named for users", LeafUser)
	}
	return nil
}

func (q *Queue) checkMaxLeaves() *Error {
	if q.MaxLeaves != nil && q.Template == nil {
		return invalidf("this is only for a queue with a template, whose leaves it counts")
	}
	return checkCount(*cmp.Or(q.MaxLeaves, new(0)), math.MaxInt32)
}

func checkHalfLife(halfLife *Duration) *Error {
	if halfLife != nil && *halfLife != 0 && *halfLife < Duration(time.Second) {
		return invalidf("%v is less than a second; give 0 to leave past use out", *halfLife)
	}
	return nil
}

func checkMax(share *Share) *Error {
	if share == nil {
		return nil
	}
	weighted := share.Each == nil && share.All.Basis == Weight
	for _, portion := range share.Each {
		weighted = weighted || portion.Basis == Weight
	}
	if weighted {
		return invalidf("a max is a percentage or an amount, not a weight")
	}
	return nil
}

func checkDefaultPartition(name string, access []string) *Error {
	if name == "" || name == DefaultPartition {
		return nil
	}
	if !slices.Contains(access, "*") && !slices.Contains(access, name) {
		return invalidf("the queue has no access to %s; add it to partitions", quote(name))
	}
	return checkName(name)
}

func checkOnPartition(name string, share PartitionShare) *Error {
	return cmp.Or(checkOtherPartition(name), checkMax(share.Max).at("max"))
}

func checkNotNegative(n *int) *Error {
	if n != nil && *n < 0 {
		return invalidf("%d is negative; leave the key out for no limit", *n)
	}
	return nil
}

func (q *Queue) checkUserLimit() *Error {
	if q.MinUserPercent != nil && q.MinUserPercent.exceeds(100) {
		return invalidf("%v is more than 100", q.MinUserPercent).at("min_user_percent")
	}
	if q.UserLimitFactor != nil && q.UserLimitFactor.exceeds(maxWeight) {
		return failf(CodeTooLarge, "is more than the limit of %d", maxWeight).at("user_limit_factor")
	}
	return checkEntries(q.UserWeights, func(user string, weight Number) *Error {
		if weight.exceeds(maxWeight) {
			return failf(CodeTooLarge, "is more than the limit of %d", maxWeight)
		}
		return checkName(user)
	}).at("user_weights")
}

func (q *Queue) checkTemplate(access []string) *Error {
	switch t := q.Template; {
	case t == nil:
		return nil
	case t.Name != "":
		return invalidf("a template has no name: each leaf is named on first use").at("name")
	case t.Queues != nil || t.Template != nil:
		return invalidf("a template makes leaves, which have no queues or template of their own")
	default:
		return t.check(access)
	}
}

// percentages sums the percentage capacities of sibling queues on one partition, in millionths of a point.
type percentages struct {
	all     int64
	each    map[string]int64
	largest int64 // the largest value in each
}

func (p *percentages) add(share *Share) *Error {
	if share == nil {
		return nil
	}
	if share.Each == nil && share.All.Basis == Percent {
		p.all += share.All.Number.Millionths()
	}
	for name, portion := range share.Each {
		if portion.Basis == Percent {
			p.each[name] += portion.Number.Millionths()
			p.largest = max(p.largest, p.each[name])
		}
	}
	if sum := p.all + p.largest; sum > 100*million+percentSlack {
		return invalidf("with this one, the percentages of these queues add up to %v%%, which is more than 100%%",
			Number{sum / million, int32(sum % million)})
	}
	return nil
}

func checkPercentages(queues []Queue) *Error {
	sums := map[string]*percentages{}
	on := func(partition string) *percentages {
		if sums[partition] == nil {
			sums[partition] = &percentages{each: map[string]int64{}}
		}
		return sums[partition]
	}
	return checkEach(queues, func(q Queue) *Error {
		for _, name := range sortedKeys(q.OnPartition) {
			if err := on(name).add(q.OnPartition[name].Capacity); err != nil {
				return err.at("on_partition", name, "capacity")
			}
		}
		return on(DefaultPartition).add(q.Capacity).at("capacity")
	})
}
