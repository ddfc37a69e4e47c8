package state

import (
	"iter"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/events"
)

// Account is the books of one queue on one partition. It lasts while a request
// in or under the queue is for that partition, runs on it, or might borrow it.
type Account struct {
	Queue     QueueID
	Partition PartitionID
	Parent    AccountID

	// Made is true for a leaf that was made from a template.
	Made bool

	// own is not set for a made leaf, and ofMade only for a parent with a template. That is replaced, never changed.
	own    Entitlement
	ofMade *Entitlement

	Used resource.Vector
	// Reserved is what all reservations keep, and Held what preemption's keep.
	Reserved, Held resource.Vector
	// Holder is the request that has a leaf's one reservation. Holds counts those that are held, which are besides.
	Holder RequestID
	Holds  int32
	// Running and Pending count allocations.
	Running, Pending int64

	// Borrows are, for a leaf on the default partition, its accounts on the shared ones.
	Borrows []AccountID

	// Its children are in one of these.
	configured, made flat.List[AccountID]

	tenants     flat.List[TenantID]
	allocations flat.List[AllocationID]
	users       int32 // tenants, children, and the account that borrows through it
}

type accountKey struct {
	queue     QueueID
	partition PartitionID
}

// Tenant is the books of one user in a leaf's account.
type Tenant struct {
	Account AccountID
	User    string
	Used    resource.Vector
	Running int32

	users int32 // requests and allocations
}

type tenantKey struct {
	account AccountID
	user    string
}

// Account returns a record. That of no account is all zeros.
func (s *State) Account(id AccountID) *Account { return s.accounts.At(id) }

// FindAccount returns a queue's account on a partition, or 0.
func (s *State) FindAccount(queue QueueID, partition PartitionID) AccountID {
	return s.accountsByKey[accountKey{queue, partition}]
}

// Children yields the accounts directly under one, in no fixed order.
func (s *State) Children(a *Account) iter.Seq[AccountID] {
	return func(yield func(AccountID) bool) {
		for _, list := range []flat.List[AccountID]{a.configured, a.made} {
			for id := range s.accountLinks.All(list) {
				if !yield(id) {
					return
				}
			}
		}
	}
}

// siblingsOf returns the list that an account with a parent belongs in.
func (s *State) siblingsOf(a *Account) *flat.List[AccountID] {
	if a.Made {
		return &s.Account(a.Parent).made
	}
	return &s.Account(a.Parent).configured
}

// rebindAccounts follows a config under which a made leaf is now a configured one, or the reverse.
func (s *State) rebindAccounts() {
	for _, id := range s.accountsByKey {
		if a := s.Account(id); a.Made != s.Queue(a.Queue).Policy.IsTemplate {
			s.accountLinks.Remove(s.siblingsOf(a), id)
			a.Made = !a.Made
			s.accountLinks.Append(s.siblingsOf(a), id)
		}
	}
}

// Charged yields the allocations in and under an account, in no fixed order.
func (s *State) Charged(a *Account) iter.Seq[AllocationID] {
	return func(yield func(AllocationID) bool) {
		for id := range s.inAccountLinks.All(a.allocations) {
			if !yield(id) {
				return
			}
		}
		for child := range s.Children(a) {
			for id := range s.Charged(s.Account(child)) {
				if !yield(id) {
					return
				}
			}
		}
	}
}

// IsUnder reports whether an account is another, or is under it.
func (s *State) IsUnder(id, other AccountID) bool {
	for id != 0 && id != other {
		id = s.Account(id).Parent
	}
	return id != 0
}

// Claimed is what counts as used for the order of queues.
func (a *Account) Claimed() resource.Vector { return a.Used.Plus(&a.Reserved, 1) }

// Tenant returns a record. That of no tenant is all zeros.
func (s *State) Tenant(id TenantID) *Tenant { return s.tenants.At(id) }

// FindTenant returns a user's books in an account, or 0.
func (s *State) FindTenant(account AccountID, user string) TenantID {
	return s.tenantsByKey[tenantKey{account, user}]
}

// Tenants yields the tenants of a leaf's account, in no fixed order.
func (s *State) Tenants(a *Account) iter.Seq[TenantID] { return s.tenantLinks.All(a.tenants) }

func (s *State) holdAccount(path, partition string) AccountID {
	id := s.FindAccount(s.FindQueue(path), s.FindPartition(partition))
	if id == 0 {
		id = s.openAccount(path, partition)
	}
	s.Account(id).users++
	return id
}

func (s *State) openAccount(path, partition string) AccountID {
	opened := Account{Queue: s.holdQueue(path), Partition: s.ensurePartition(partition)}
	opened.Made = s.Queue(opened.Queue).Policy.IsTemplate
	if above := parentPath(path); above != "" {
		opened.Parent = s.holdAccount(above, partition)
	}
	id := s.accounts.Add(opened)
	s.accountsByKey[accountKey{opened.Queue, opened.Partition}] = id
	if opened.Parent == 0 {
		s.Partition(opened.Partition).Root = id
	} else {
		s.accountLinks.Append(s.siblingsOf(&opened), id)
	}
	s.share(s.Account(id))
	s.openBorrowing(s.Account(id))
	return id
}

func (s *State) dropAccount(id AccountID) {
	if s.Account(id).users--; s.Account(id).users > 0 {
		return
	}
	closed := *s.Account(id)
	delete(s.accountsByKey, accountKey{closed.Queue, closed.Partition})
	s.accounts.Remove(id)
	if s.changes.Account == id {
		s.changes.Account = closed.Parent
	}
	if closed.Parent == 0 {
		s.Partition(closed.Partition).Root = 0
		s.forgetIfUnused(closed.Partition)
	} else {
		s.accountLinks.Remove(s.siblingsOf(&closed), id)
		s.dropAccount(closed.Parent)
	}
	for _, borrowed := range closed.Borrows {
		s.dropAccount(borrowed)
	}
	s.dropQueue(closed.Queue)
}

// openBorrowing gives an account the Borrows that the config calls for.
func (s *State) openBorrowing(a *Account) {
	q, before := s.Queue(a.Queue), a.Borrows
	if a.Borrows = nil; q.Policy.IsLeaf() && s.Partition(a.Partition).Name == events.DefaultPartition {
		for _, partition := range s.Policy.Shared {
			a.Borrows = append(a.Borrows, s.holdAccount(q.Path, partition))
		}
	}
	for _, borrowed := range before {
		s.dropAccount(borrowed)
	}
}

func (s *State) reopenBorrowing() {
	for _, path := range s.BusyQueues() {
		if id := s.FindAccount(s.FindQueue(path), s.FindPartition(events.DefaultPartition)); id != 0 {
			s.openBorrowing(s.Account(id))
		}
	}
}

func (s *State) holdTenant(path, partition, user string) TenantID {
	account := s.holdAccount(path, partition)
	id := s.FindTenant(account, user)
	if id == 0 {
		id = s.tenants.Add(Tenant{Account: account, User: user})
		s.tenantsByKey[tenantKey{account, user}] = id
		s.tenantLinks.Append(&s.Account(account).tenants, id)
	} else {
		s.dropAccount(account) // the tenant already holds it
	}
	s.Tenant(id).users++
	return id
}

func (s *State) dropTenant(id TenantID) {
	t := s.Tenant(id)
	if t.users--; t.users > 0 {
		return
	}
	account := t.Account
	delete(s.tenantsByKey, tenantKey{account, t.User})
	s.tenantLinks.Remove(&s.Account(account).tenants, id)
	s.tenants.Remove(id)
	s.dropAccount(account)
}
