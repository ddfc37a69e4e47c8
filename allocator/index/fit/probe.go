package fit

import (
	"github.com/allot/allot/allocator/rules"
	"github.com/allot/allot/allocator/state"
	"github.com/allot/allot/events"
)

// The indexes have shortcuts for these checks, which rest on what each one does.
var (
	ordinaryChecks  = rules.ChecksNamed(events.CheckPartition, events.CheckDedicated, events.CheckReserved) | serviceChecks
	constraintCheck = rules.ChecksNamed(events.CheckConstraint)
	spreadCheck     = rules.ChecksNamed(events.CheckSpread)
	sameCheck       = rules.ChecksNamed(events.CheckSame)
	reservedCheck   = rules.ChecksNamed(events.CheckReserved)
	localityCheck   = rules.ChecksNamed(events.CheckLocality)
)

// Any other check is handled by what it declares, which is slower and always right.
var (
	// nonlocalChecks can change their answer on a node that has not changed. An answer is then cached for one state only.
	nonlocalChecks = rules.ChecksWokenBy(rules.AnyNodeDescribed|rules.AppFreed|rules.AnyDecision) &^ (spreadCheck | sameCheck | localityCheck)
	// closingChecks depend on when the request should be gone.
	closingChecks = rules.ChecksWokenBy(rules.RunShortened)
	// sleeplessChecks keep a request from sleeping.
	sleeplessChecks = rules.ChecksWokenBy(rules.AnyDecision)
	// usageChecks can change their answer as the members of a gang are seated, and are not about room.
	usageChecks      = rules.ChecksWokenBy(rules.NodeFreed|rules.AppFreed|rules.AnyDecision) &^ rules.RoomChecks
	otherUsageChecks = usageChecks &^ spreadCheck
)

// Probe runs the checks for one waiting request. It is valid until the next decision.
type Probe struct {
	rules.Probe
	x           *Index
	places      *places // nil with no preference
	constraints test    // nil unless they are long enough to cache

	// metClaim is set once a node has failed for a claim and nothing else.
	metClaim bool
	// greedyFailed is set once a gang has failed to fit, although some other arrangement of its members might.
	greedyFailed bool
	// provedTooFew is set if the last search for an arrangement showed that there is none.
	provedTooFew bool
}

// Probe prepares a request to be checked.
func (x *Index) Probe(r *state.Request) *Probe {
	p := x.probeAnywhere(r)
	if p.Shape.Prefer != nil {
		p.findPlaces()
	}
	return p
}

// probeAnywhere ignores the request's preference, which is enough to check eligibility.
func (x *Index) probeAnywhere(r *state.Request) *Probe {
	return &Probe{Probe: x.Cluster.Probe(r), x: x, constraints: x.cachedConstraints(r.Shape)}
}

// Fits reports whether a live node passes every check.
func (p *Probe) Fits(n *state.Node) bool {
	fits, reserved := p.fitsUnlessReserved(n)
	p.metClaim = p.metClaim || reserved
	return fits
}

// fitsUnlessReserved is like Fits, and also reports whether only a reservation is in the way.
func (p *Probe) fitsUnlessReserved(n *state.Node) (fits, reserved bool) {
	if !p.Passes(^reservedCheck, n) {
		return false, false
	}
	reserved = len(n.Claims) > 0 && !p.Passes(reservedCheck, n)
	return !reserved, reserved
}

// Passes reports whether a live node passes all of some checks.
func (p *Probe) Passes(checks rules.CheckSet, n *state.Node) bool {
	p.x.s.Effort += state.CheckEffort
	for i, c := range (checks & p.Checks &^ p.sureToPass(n)).All() {
		if p.testFor(i, c)(&p.Probe, n) != 0 {
			return false
		}
	}
	return true
}

// sureToPass returns checks that need not be run, because the node is an ordinary one. Most are.
func (p *Probe) sureToPass(n *state.Node) rules.CheckSet {
	if n.PartitionID == p.Home && !n.Dedicated && !n.OutOfService && n.ClosedGPUs == 0 && len(n.Claims) == 0 && !p.x.isPlain() {
		return ordinaryChecks
	}
	return 0
}

type test = func(*rules.Probe, *state.Node) rules.Failures

// testFor returns the function that runs the check with index i, through the probe's cache if it has one.
func (p *Probe) testFor(i int, c *rules.Check) test {
	if p.constraints != nil && 1<<i == constraintCheck {
		return p.constraints
	}
	return c.Fails
}

// FitsIfEmpty reports whether a node is live and eligible, and large enough for one allocation.
func (p *Probe) FitsIfEmpty(n *state.Node) bool {
	return n.Live && !p.TooSmall(n) && p.Passes(rules.EligibilityChecks, n)
}

// LacksOnlyRoom reports whether a node of a partition would take it once other work had gone.
func (p *Probe) LacksOnlyRoom(n *state.Node, partition state.PartitionID) bool {
	return n.PartitionID == partition && n.Tags.Meet(p.Shape.Tags) && !p.TooSmall(n) && p.Passes(^rules.RoomChecks, n)
}

// CanSleep reports whether every failure that the probe has met lasts until a change that wakes sleeping requests.
func (p *Probe) CanSleep() bool {
	return !p.greedyFailed && p.Checks&sleeplessChecks == 0 && (!p.metClaim || !p.x.ranksShift(p.Request))
}

// MetClaim reports whether any of those failures was for a claim, or may have been for a window or a booking.
func (p *Probe) MetClaim() bool { return p.metClaim || p.Checks&closingChecks != 0 }

// cacheKey is what a cached answer about the nodes is stored under.
type cacheKey struct {
	rules.Key
	// partition is the serial number of the one that was searched, or 0 for all.
	partition uint64
	places    *places
	domain    string
	// version is that of the state, if a nonlocal check applies.
	version uint64
	// closing is when the last window or booking begins that the request would run into.
	closing events.Time
	claims  claimKey
}

// cacheKey returns the key of an answer that depends on some checks, and on more facts besides.
func (p *Probe) cacheKey(partition state.PartitionID, checks rules.CheckSet, more rules.Reads) cacheKey {
	key := cacheKey{Key: p.Key(checks, more), partition: p.x.s.Partition(partition).Serial}
	if checks&^rules.EligibilityChecks != 0 {
		key.places = p.places
	}
	if p.Domain != nil {
		key.domain = "=" + p.Domain.Key() // a value may be empty
	}
	if key.Checks&closingChecks != 0 {
		key.closing = p.x.s.LastClosingBefore(p.GoneBy())
	}
	if key.Checks&nonlocalChecks != 0 {
		key.version = p.x.s.Version
	}
	return key
}

// store adds an entry to a cache. Entries outlive their shapes, so a cache with far more of them than there are shapes is emptied.
func store[V any](x *Index, cache *map[cacheKey]V, key cacheKey, value V) {
	if *cache == nil || len(*cache) > 4*x.s.ShapeCount()+1024 {
		*cache = map[cacheKey]V{}
	}
	(*cache)[key] = value
}

// releases returns the app's count of ended allocations if the request has a limit or a same constraint, which each may lift, and 0 otherwise.
func (p *Probe) releases() int32 {
	if p.Checks&(spreadCheck|sameCheck) == 0 {
		return 0
	}
	return p.App().Releases
}
