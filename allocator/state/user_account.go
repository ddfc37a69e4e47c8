package state

import (
	"iter"

	"github.com/allot/allot/allocator/resource"
)

// UserAccount has the totals of one user in a leaf's account.
type UserAccount struct {
	Account AccountID
	User    string
	Serial  uint64
	Used    resource.Vector
	Running int32

	// Past is the user's past use times [PastWeight], in a leaf that shares by user.
	Past resource.Vector
	// Born is the number of the decision since which the user has had a request here, with no break.
	Born uint64

	requests int32
	refs     int32 // requests and allocations
}

func (t *UserAccount) join(born uint64) {
	if t.requests == 0 {
		t.Born = born
	}
	t.requests++
}

type userAccountKey struct {
	account AccountID
	user    string
}

// UserAccount returns a record. For handle 0 it is all zeros.
func (s *State) UserAccount(id UserAccountID) *UserAccount { return s.userAccounts.At(id) }

// FindUserAccount returns a user's totals in an account, or 0.
func (s *State) FindUserAccount(account AccountID, user string) UserAccountID {
	return s.userAccountsByKey[userAccountKey{account, user}]
}

// UserAccounts yields those in a leaf's account, in no fixed order.
func (s *State) UserAccounts(a *Account) iter.Seq[UserAccountID] {
	return s.userAccountLinks.All(a.userAccounts)
}

func (s *State) retainUserAccount(path, partition, user string) UserAccountID {
	account := s.retainAccount(path, partition)
	id := s.FindUserAccount(account, user)
	if id == 0 {
		id = s.userAccounts.Add(UserAccount{Account: account, User: user, Serial: s.nextSerial(), Past: s.WeighedPast(PastKey{path, partition, user})})
		s.userAccountsByKey[userAccountKey{account, user}] = id
		s.userAccountLinks.Append(&s.Account(account).userAccounts, id)
	} else {
		s.dropAccount(account) // the user account already retains it
	}
	s.UserAccount(id).refs++
	return id
}

func (s *State) dropUserAccount(id UserAccountID) {
	t := s.UserAccount(id)
	t.refs--
	if t.refs > 0 {
		return
	}
	account := t.Account
	delete(s.userAccountsByKey, userAccountKey{account, t.User})
	s.userAccountLinks.Remove(&s.Account(account).userAccounts, id)
	s.userAccounts.Remove(id)
	s.dropAccount(account)
}

// Users counts the users who have totals in a leaf's account.
func (a *Account) Users() int { return int(a.userAccounts.Len) }
