package state

import (
	"iter"

	"github.com/allot/allot/allocator/flat"
	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/events"
)

// Account has the totals of one queue on one partition. It exists while any request in or under the
// queue asks for that partition, runs on it, or might borrow it.
type Account struct {
	Queue     QueueID
	Partition PartitionID
	Parent    AccountID
	Serial    uint64

	// FromTemplate is true for a leaf that was made from a template.
	FromTemplate bool

	// own is not set for a template's leaf, which shares its parent's ofTemplate. That is replaced, never changed.
	own        Entitlement
	ofTemplate *Entitlement

	Used resource.Vector
	// Stopping is the part of Used that has been told to stop.
	Stopping resource.Vector
	// Reserved is what all claims keep. Held is the part of it that clearings keep.
	Reserved, Held resource.Vector
	// These count the claims in and under it: all, the clearings, and the reservations that keep only headroom.
	Claims, HeldCount, HeadroomClaims int32
	// ReservedNodes counts the nodes that a leaf has reserved for requests of this partition, and BorrowersNodes those for borrowers.
	ReservedNodes, BorrowersNodes int32
	// Turns counts a leaf's turns, of which it has at most one. ReservedTurn is that one until it runs, or 0.
	Turns        int32
	ReservedTurn ClaimID
	// Past is its past use times [PastWeight], if a half-life orders it among its siblings.
	Past resource.Vector
	// These count allocations.
	Running, Pending, Blocked int64

	// Borrows has the leaf's accounts on the shared partitions, if this is its account on the default one.
	Borrows []AccountID

	// Each child is in one of these two lists.
	configured, fromTemplate flat.List[AccountID]

	userAccounts flat.List[UserAccountID]
	allocations  flat.List[AllocationID]
	claims       flat.List[ClaimID]
	refs         int32 // user accounts, claims, children, and the account that borrows through it
}

type accountKey struct {
	queue     QueueID
	partition PartitionID
}

// Account returns a record. For handle 0 it is all zeros.
func (s *State) Account(id AccountID) *Account { return s.accounts.At(id) }

// FindAccount returns a queue's account on a partition, or 0.
func (s *State) FindAccount(queue QueueID, partition PartitionID) AccountID {
	return s.accountsByKey[accountKey{queue, partition}]
}

// Children yields the accounts directly under one, in no fixed order.
func (s *State) Children(a *Account) iter.Seq[AccountID] {
	return func(yield func(AccountID) bool) {
		for _, list := range []flat.List[AccountID]{a.configured, a.fromTemplate} {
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
	if a.FromTemplate {
		return &s.Account(a.Parent).fromTemplate
	}
	return &s.Account(a.Parent).configured
}

// rebindAccounts follows a new config, which may turn a template's leaf into a configured one, or the reverse.
func (s *State) rebindAccounts() {
	for _, id := range s.accountsByKey {
		if a := s.Account(id); a.FromTemplate != s.Queue(a.Queue).Policy.IsTemplate {
			s.accountLinks.Remove(s.siblingsOf(a), id)
			a.FromTemplate = !a.FromTemplate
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

// IsUnder reports whether account id is other, or is under it.
func (s *State) IsUnder(id, other AccountID) bool {
	for id != 0 && id != other {
		id = s.Account(id).Parent
	}
	return id != 0
}

// Load is what counts as used for the order of queues.
func (a *Account) Load() resource.Vector {
	load := a.Used.Plus(&a.Reserved, 1)
	load.Add(&a.Past, 1)
	return load
}

func (s *State) retainAccount(path, partition string) AccountID {
	id := s.FindAccount(s.FindQueue(path), s.FindPartition(partition))
	if id == 0 {
		id = s.openAccount(path, partition)
	}
	s.Account(id).refs++
	return id
}

func (s *State) openAccount(path, partition string) AccountID {
	opened := Account{Queue: s.retainQueue(path), Partition: s.ensurePartition(partition), Serial: s.nextSerial()}
	opened.FromTemplate, opened.Past = s.Queue(opened.Queue).Policy.IsTemplate, s.WeighedPast(PastKey{Queue: path, Partition: partition})
	if above := parentPath(path); above != "" {
		opened.Parent = s.retainAccount(above, partition)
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
	s.Account(id).refs--
	if s.Account(id).refs > 0 {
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
	a.Borrows = nil
	if q.Policy.IsLeaf() && s.Partition(a.Partition).Name == events.DefaultPartition {
		for _, partition := range s.Policy.Shared {
			a.Borrows = append(a.Borrows, s.retainAccount(q.Path, partition))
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
