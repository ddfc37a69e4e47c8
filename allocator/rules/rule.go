package rules

import (
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// Reads lists the facts about a request that a rule depends on, besides its shape (resources, constraints and preference).
type Reads uint16

// The facts.
const (
	ReadsPartition Reads = 1 << iota
	ReadsLeaf
	ReadsUser
	ReadsApp
	ReadsRequest // which request it is, and so what else of it runs or is being cleared
	ReadsPriority
	ReadsExpectedRun
	ReadsGangSize
	ReadsReach     // see locality.go
	ReadsDebtLimit // see grant_rate.go
	ReadsClaims    // the request's own
	ReadsAvoided   // see failed_here.go
)

// Key is the dependency key: two requests with equal keys get the same answer from the rules that the key was made for.
// Waiting requests are grouped by it, and cached answers are stored under it. Facts that no such rule reads are zero.
//
// It names records by serial number and not by handle, because a cache can outlive a record, and handles are reused.
type Key struct {
	Spec                                 *state.Spec
	Partition, Leaf, User, App, Reserver uint64
	Request                              uint64
	Estimate, LeastRun                   events.Duration
	// MaxRun and Grace are the request's own.
	MaxRun, Grace events.Duration
	Avoided       string
	// Checks and Limits are the rules that the key was made for.
	Checks             CheckSet
	Limits             LimitSet
	Priority, GangSize int32
	Reach              Reach
	DebtLimit          DebtLimit
}

// KeyOf returns a request's key for some of the rules that apply to it. The caller may read more facts than they do.
func KeyOf(s *state.State, r *state.Request, checks CheckSet, limits LimitSet, reads Reads) Key {
	reads |= checks.reads() | limits.reads()
	if reads&ReadsExpectedRun != 0 && r.Estimate == 0 {
		reads |= learnedFrom(s, r)
	}
	key := Key{Spec: s.Shape(r.Shape).Spec, Checks: checks, Limits: limits}
	if reads&ReadsPartition != 0 {
		key.Partition = s.PartitionOf(r).Serial
	}
	if reads&ReadsLeaf != 0 {
		key.Leaf = s.Account(r.Account).Serial
	}
	if reads&ReadsUser != 0 {
		key.User = s.UserAccount(r.UserAccount).Serial
	}
	if reads&ReadsApp != 0 {
		key.App = s.App(r.App).Born
	}
	if reads&ReadsRequest != 0 {
		key.Request = r.Born
		if c := anchorOf(s, r); c != nil {
			key.Request = c.Born
		}
	}
	if reads&ReadsPriority != 0 {
		key.Priority = r.Priority
	}
	if reads&ReadsExpectedRun != 0 {
		key.Estimate, key.LeastRun, key.MaxRun = r.Estimate, r.LeastRun, r.MaxRun
		if r.Grace != nil {
			key.Grace = *r.Grace + 1 // so that 0 differs from none
		}
	}
	if reads&ReadsAvoided != 0 {
		key.Avoided = avoidedKey(s, r)
	}
	if reads&ReadsGangSize != 0 {
		key.GangSize = int32(r.GangSize())
	}
	if reads&ReadsReach != 0 {
		key.Reach, _ = reachOf(s, r)
	}
	if reads&ReadsDebtLimit != 0 {
		key.DebtLimit = debtLimitOf(r, int(r.Count))
	}
	if reads&ReadsClaims != 0 && (len(r.Claims) > 0 || r.Trusted) {
		key.Reserver = r.Born
	}
	return key
}

// learnedFrom returns whose runs a request's expected run is learned from. A key has those, and not the run itself, which changes often.
func learnedFrom(s *state.State, r *state.Request) Reads {
	if s.App(r.App).Learned {
		return ReadsUser | ReadsApp
	}
	return ReadsUser
}

// Wakes lists the changes after which a rule may let through a request that it has stopped.
//
// A request that fits on no node is put to sleep: searches skip it until one of these changes happens. A new config wakes
// every request, and so does a change to the request's own [Key]. A rule that leaves out a change lets work sleep for ever.
type Wakes uint8

// The changes.
const (
	// NodeDescribed is a node that joins, or changes its resources, attributes, partition or maintenance.
	// Only that node is checked again.
	NodeDescribed Wakes = 1 << iota
	// NodeFreed is an allocation that ends. Only its node is checked again.
	NodeFreed
	// AnyNodeDescribed is like NodeDescribed, but every node is checked again.
	AnyNodeDescribed
	// AppFreed is an allocation of the request's app that ends, or whose node is described. Every node is checked again.
	AppFreed
	// WaitEnded is the time that the rule's WaitEnds gave.
	WaitEnded
	// ClaimsMoved is for the check reserved alone: see reserved.go.
	ClaimsMoved
	// RunShortened is a fall in the request's expected run. Time alone may make such a check fail, so caches also read [Probe.GoneBy].
	RunShortened
	// AnyDecision means that the request does not sleep. It is tried again whenever anything changes.
	AnyDecision
)
