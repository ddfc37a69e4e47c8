package fix

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// heldByItself reports whether a request's own after, not_before or max_running stops it.
func heldByItself(why *events.Why) bool {
	return why.Verdict == events.VerdictBlocked || atMaxRunning(why)
}

func atMaxRunning(why *events.Why) bool {
	return slices.ContainsFunc(why.Limits, func(l events.Limit) bool { return l.Code == events.LimitMaxRunning })
}

func unblocked(by *events.BlockedBy) knob {
	return knob{name: "unblock", severity: dropCondition, levels: 1, set: func(d *draft, _ int) string {
		d.unblocks = true
		var awaited string
		if by.AfterCount > 0 {
			awaited = by.After[0].Request + text.Pick(by.AfterCount > 1, " and "+text.Count(by.AfterCount-1, "other request"), "")
		}
		if by.NotBefore != 0 {
			awaited += text.Pick(awaited == "", "", ", and for ") + "its start time"
		}
		return "stop waiting for " + awaited
	}}
}

func raisedMaxRunning(why *events.Why, hints *allocator.FixHints) knob {
	return knob{name: "max_running", severity: raiseMaxRunning, levels: why.Pending, helps: atMaxRunning, set: func(d *draft, level int) string {
		d.maxRunning = new(why.Running + level)
		return fmt.Sprintf("raise its max_running from %d to %d", hints.Request.MaxRunning, *d.maxRunning)
	}}
}

// maxDoublings bounds how far a user's weight is raised against their past use.
const maxDoublings = 10

// outweighedPast moves a user ahead of those in a fair leaf who have used less. That matters now only if their reservations are in its way.
func outweighedPast(cluster *allocator.Allocator, why *events.Why) knob {
	if why.PutBehind == nil || len(why.ReservedBy) == 0 {
		return knob{}
	}
	leaf, user := state.NewPolicy(cluster.Config()).Lookup(why.Queue), why.Request.User()
	if !leaf.SharesByUser {
		return knob{}
	}
	return knob{name: "past", severity: raiseLimit, levels: maxDoublings, set: func(d *draft, level int) string {
		s := raiseWeight(leaf, why.Queue, user, func(before events.Number) events.Number {
			weight, _ := events.ParseNumber(strconv.FormatFloat(before.Float64()*float64(int(1)<<level), 'f', 6, 64))
			return weight
		})
		d.settings = append(d.settings, s)
		return s.text + ", to outweigh their past use"
	}}
}
