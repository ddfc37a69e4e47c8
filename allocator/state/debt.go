package state

import (
	"cmp"
	"slices"

	"github.com/allot/allot/events"
)

// Debt is a user's debt under the grant rate, kept as the time at which it will be paid off.
type Debt struct {
	User   string      `json:"user"`
	PaidAt events.Time `json:"to"`
}

// DebtPaidAt returns when a user's debt will be paid off. That is 0, or in the past, if they have none.
func (s *State) DebtPaidAt(user string) events.Time { return s.debts[user] }

// LastDebtPaidAt returns when every user's debt will be paid off.
func (s *State) LastDebtPaidAt() events.Time { return s.lastDebtPaidAt }

// setDebt takes in a decision's paced_to, which is 0 if the decision left the debt alone.
func (s *State) setDebt(user string, paidAt events.Time) {
	if paidAt != 0 {
		s.debts[user], s.lastDebtPaidAt = paidAt, max(s.lastDebtPaidAt, paidAt)
	}
}

func (s *State) debtImages() (debts []Debt) {
	for user, paidAt := range s.debts {
		if paidAt > s.Now {
			debts = append(debts, Debt{user, paidAt})
		}
	}
	slices.SortFunc(debts, func(a, b Debt) int { return cmp.Compare(a.User, b.User) })
	return debts
}
