package state

import "github.com/allot/allot/allocator/resource"

// Entitlement is what an account may have.
type Entitlement struct {
	Allowance
	// Limit is the max that is enforced. It is Max, except that a max of the whole partition is no limit:
	// the nodes' room stops the work instead.
	Limit resource.Vector
	// LimitInFull is what Limit would be with every node in service.
	LimitInFull resource.Vector
}

// Entitlement returns an account's entitlement. All leaves of one template share one, which their
// parent keeps, so changing it costs the same for thousands as for one.
func (s *State) Entitlement(a *Account) *Entitlement {
	if a.FromTemplate {
		return s.Account(a.Parent).ofTemplate
	}
	return &a.own
}

// TemplateEntitlement returns the entitlement of each leaf that the account's template makes.
func (a *Account) TemplateEntitlement() *Entitlement { return a.ofTemplate }

// Resharing says what a [State.Reshare] did.
type Resharing struct {
	// Accounts are those at and under which entitlements may have changed.
	Accounts []AccountID
	// Totals is true if the cluster's totals have changed. Reranked is true if the load of any queue or user may have:
	// a node has taken its work to another partition, or past use has faded.
	Totals, Reranked bool
}

// outdated lists what the next Reshare must work out again.
type outdated struct {
	partitions []PartitionID
	// parents are the queues under which a leaf was made, or has gone.
	parents  []QueueID
	reranked bool
}

func (s *State) outdatePartition(id PartitionID) {
	if p := s.Partition(id); !p.outdated {
		p.outdated, s.outdated.partitions = true, append(s.outdated.partitions, id)
	}
}

func (s *State) outdateShares() {
	for _, id := range s.partitionsByName {
		s.outdatePartition(id)
	}
}

// Reshare updates the guarantees and maxes that decisions have put out of date, and returns nil if there were none. It costs a
// pass over the configured queues, so it runs once after a thousand lost nodes, and not once for each.
func (s *State) Reshare() *Resharing {
	if len(s.outdated.partitions)+len(s.outdated.parents) == 0 {
		return nil
	}
	done := &Resharing{Totals: len(s.outdated.partitions) > 0, Reranked: s.outdated.reranked}
	reshare := func(id AccountID) {
		if id != 0 {
			s.reshare(id)
			done.Accounts = append(done.Accounts, id)
		}
	}
	for _, id := range s.outdated.partitions {
		if p := s.Partition(id); p.outdated {
			p.outdated = false
			reshare(p.Root)
		}
	}
	for _, id := range s.outdated.parents {
		if q := s.Queue(id); q.outdated {
			q.outdated = false
			// Only guarantees depend on how many leaves there are, and with no nodes all are 0.
			for partition := range s.partitionLinks.All(s.withNodes) {
				reshare(s.FindAccount(id, partition))
			}
		}
	}
	s.outdated = outdated{}
	s.Version++
	return done
}

// reshare works out the entitlement of an account, and of all under it.
func (s *State) reshare(id AccountID) {
	s.share(s.Account(id))
	for child := range s.accountLinks.All(s.Account(id).configured) {
		s.reshare(child)
	}
}

func (s *State) share(a *Account) {
	if a.FromTemplate {
		return
	}
	p, policy := s.Partition(a.Partition), s.Queue(a.Queue).Policy
	if a.Parent == 0 {
		a.own = s.entitle(policy, s.RootAllowance(p.Total), p)
	} else {
		a.own = s.entitle(policy, s.ChildAllowance(policy, p.Name, &s.Account(a.Parent).own.Allowance), p)
	}
	if policy.TemplatePolicy != nil {
		a.ofTemplate = new(s.entitle(policy.TemplatePolicy, s.ChildAllowance(policy.TemplatePolicy, p.Name, &a.own.Allowance), p))
	}
}

func (s *State) entitle(q *QueuePolicy, allowance Allowance, p *Partition) Entitlement {
	s.Effort += CheckEffort
	e := Entitlement{Allowance: allowance, Limit: s.limitOf(&allowance, &p.Total)}
	e.LimitInFull = e.Limit
	if !p.Total.Equal(&p.Installed) {
		e.LimitInFull = s.limitOf(new(s.AllowanceIf(q, p.Name, p.Installed)), &p.Installed)
	}
	return e
}

func (s *State) limitOf(a *Allowance, total *resource.Vector) resource.Vector {
	limit := a.Ceiling
	for slot := range total.Len() {
		if most := a.Max.At(slot); most < total.At(slot) {
			limit.Set(slot, most)
		}
	}
	// A max of 0 stays 0 even for a resource that does not block, or a cpu-only ask would slip past it.
	if !s.Blocks(resource.CPU) && a.Ceiling.At(resource.Memory) > 0 {
		limit.Set(resource.CPU, resource.Unlimited)
	}
	return limit
}
