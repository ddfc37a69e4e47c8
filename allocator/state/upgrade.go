package state

import "github.com/allot/allot/events"

// FirstConfig returns the config that a log starts with, under the rules that made its first decision.
// No decision records it, so each released version's is spelled out here.
func FirstConfig(rules int) *events.Config {
	if rules != 1 {
		return events.Config{}.WithDefaults()
	}
	seconds := func(n events.Duration) *events.Duration { return new(n * 1_000_000_000) }
	return &events.Config{
		Calculator: events.CalculatorDominant, Placement: events.PlacementSpread,
		NodeTimeout: seconds(60), LocalityWait: seconds(3), BorrowWait: seconds(5), ReserveAfter: seconds(30),
		Preemption: &events.Preemption{After: seconds(30), Grace: seconds(15)},
		Queues:     []events.Queue{{Name: events.DefaultQueue}},
	}
}

// Begin prepares an empty state for the first decision of a recorded log. Its indexes must then be rebuilt.
func (s *State) Begin(rules int) {
	s.Rules = rules
	s.configure(FirstConfig(rules))
}

// Upgrade switches to newer rules. It resets whatever an older checkpoint lacks, so that a restored
// state equals one that followed the whole log.
func (s *State) Upgrade(rules int) {
	s.setRules(rules)
	s.Opened, s.history = true, newHistory()
	s.resetLostTimes()
	for id := range s.Requests() {
		s.UserAccount(s.Request(id).UserAccount).requests = 0
	}
	for id := range s.LiveNodes() {
		s.Node(id).Absolved = 0
	}
	for id := range s.Requests() {
		r := s.Request(id)
		s.UserAccount(r.UserAccount).join(r.Born)
		s.numberAllocations(r)
		r.VetoChanged, r.EarnsTurns, s.App(r.App).Learned = 0, false, false
	}
	for id := range s.Claims() {
		s.Claim(id).Stalled = false
	}
}
