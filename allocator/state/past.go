package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/events"
)

// Past use changes only at the end of a period, so ranks stand still between those. Within a period, use is summed exactly.

// PastWeight is how many times more past use counts in the order than present use.
const PastWeight = 128

// Past is the use of one queue on one partition or, if User is set, of one user in a leaf. It outlasts their accounts.
type Past struct {
	Of       PastKey         `json:"of"`
	HalfLife events.Duration `json:"half_life"`
	// At is how far the sums have been taken. It is always in the present period.
	At      events.Time  `json:"at"`
	Amounts []PastAmount `json:"amounts"` // by name
}

// PastKey says whose a [Past] is.
type PastKey struct {
	Queue     string `json:"queue"`
	Partition string `json:"partition"`
	User      string `json:"user,omitempty"`
}

// PastAmount is the use of one resource. It goes by name, because a slot may be reused while the past remains.
type PastAmount struct {
	Name string `json:"name"`
	Used int64  `json:"used"`
	// Mean is as of the start of the period. Sum has each millisecond's use since then.
	Mean Wide `json:"mean"`
	Sum  Wide `json:"sum"`
}

func (p *Past) clone() *Past {
	c := *p
	c.Amounts = slices.Clone(p.Amounts)
	return &c
}

func (p *Past) sumUpTo(at events.Time) {
	for i := 0; i < len(p.Amounts) && at != p.At; i++ {
		a := &p.Amounts[i]
		a.Sum = a.Sum.plus(product(uint64(a.Used), uint64(at-p.At)))
	}
	p.At = at
}

// endPeriod moves the sums into the means.
func (p *Past) endPeriod(f fading) {
	for i := range p.Amounts {
		a := &p.Amounts[i]
		a.Mean, a.Sum = a.Mean.fadeInto(a.Sum.meanOver(f.period), f.factor), Wide{}
	}
}

// fade brings the means up to the start of a time's period, and reports whether that is a new one. It forgets what has faded away.
func (p *Past) fade(now events.Time) bool {
	f := fadingOf(p.HalfLife)
	if now < f.endOf(p.At) {
		return false
	}
	p.sumUpTo(f.endOf(p.At))
	p.endPeriod(f)
	if periods := (now - p.At) / f.period; periods > 0 {
		left := f.over(uint64(periods))
		for i, a := range p.Amounts {
			p.Amounts[i].Mean = a.Mean.fadeInto(Wide{High: uint64(a.Used)}, left)
		}
		p.At += periods * f.period
	}
	p.Amounts = slices.DeleteFunc(p.Amounts, func(a PastAmount) bool { return a.Used == 0 && a.Mean.weighed() == 0 })
	return true
}

func (p *Past) use(needs []Need, times int64, now events.Time) {
	p.sumUpTo(now)
	at := 0
	for _, need := range needs {
		for at < len(p.Amounts) && p.Amounts[at].Name < need.Name {
			at++
		}
		if at == len(p.Amounts) || p.Amounts[at].Name != need.Name {
			p.Amounts = slices.Insert(p.Amounts, at, PastAmount{Name: need.Name})
		}
		p.Amounts[at].Used += times * need.Amount
	}
}

// halfLifeOf returns the half-life that orders a queue among its siblings, or a user in a leaf, or 0.
func (p *Policy) halfLifeOf(key PastKey) events.Duration {
	switch q := p.Lookup(key.Queue); {
	case q == nil:
	case key.User == "":
		return q.OrderedByPast()
	case q.SharesByUser:
		return *q.HalfLife
	}
	return 0
}

// remember counts an allocation in the pasts of its user and its queues or, if times is -1, stops counting it. Trials must not call it.
func (s *State) remember(a *Allocation, times int64) {
	if !s.Policy.hasHalfLife {
		return
	}
	user, needs := s.UserAccount(a.UserAccount), s.Shape(s.Request(a.Request).Shape).Needs
	leaf := s.Account(user.Account)
	if policy := s.Queue(leaf.Queue).Policy; policy.SharesByUser {
		s.openPast(s.pastKey(leaf, user.User), *policy.HalfLife).use(needs, times, s.Now)
	}
	for account := leaf; account.Parent != 0; account = s.Account(account.Parent) {
		if halfLife := s.Queue(account.Queue).Policy.OrderedByPast(); halfLife != 0 {
			s.openPast(s.pastKey(account, ""), halfLife).use(needs, times, s.Now)
		}
	}
}

func (s *State) pastKey(a *Account, user string) PastKey {
	return PastKey{s.Queue(a.Queue).Path, s.Partition(a.Partition).Name, user}
}

func (s *State) openPast(key PastKey, halfLife events.Duration) *Past {
	p := s.pasts[key]
	if p == nil {
		p = &Past{Of: key, HalfLife: halfLife, At: s.Now}
		s.addPast(p)
	}
	return p
}

func (s *State) addPast(p *Past) {
	s.pasts[p.Of], s.nextFade = p, Earliest(s.nextFade, fadingOf(p.HalfLife).endOf(p.At))
}

// WeighedPast returns some past use times [PastWeight].
func (s *State) WeighedPast(key PastKey) (weighed resource.Vector) {
	if p := s.pasts[key]; p != nil {
		for _, a := range p.Amounts {
			if slot := s.Names.Slot(a.Name); slot != resource.NoSlot {
				weighed.Set(slot, a.Mean.weighed())
			}
		}
	}
	return weighed
}

// fade ends the periods that are over, and reports whether there were any.
func (s *State) fade() (faded bool) {
	if s.nextFade == 0 || s.Now < s.nextFade {
		return false
	}
	s.nextFade = 0
	for key, p := range s.pasts {
		if p.fade(s.Now) {
			faded = true
			s.showPast(key)
		}
		if len(p.Amounts) == 0 {
			delete(s.pasts, key)
		} else {
			s.nextFade = Earliest(s.nextFade, fadingOf(p.HalfLife).endOf(p.At))
		}
	}
	if faded {
		s.outdateShares()
		s.outdated.reranked = true
	}
	return faded
}

// showPast copies a past into its account, if that is open.
func (s *State) showPast(key PastKey) {
	account := s.FindAccount(s.FindQueue(key.Queue), s.FindPartition(key.Partition))
	if user := s.FindUserAccount(account, key.User); user != 0 {
		s.UserAccount(user).Past = s.WeighedPast(key)
	} else if account != 0 && key.User == "" {
		s.Account(account).Past = s.WeighedPast(key)
	}
}

func (s *State) showPasts() {
	for key := range s.pasts {
		s.showPast(key)
	}
}

// rebindPasts follows a new config. A past whose half-life has changed ends its period early.
func (s *State) rebindPasts() {
	s.nextFade = 0
	for key, p := range s.pasts {
		p.sumUpTo(s.Now)
		halfLife := s.Policy.halfLifeOf(key)
		if halfLife != p.HalfLife {
			p.endPeriod(fadingOf(p.HalfLife))
		}
		p.HalfLife = halfLife
		for i := range p.Amounts {
			p.Amounts[i].Used = 0
		}
		if halfLife == 0 {
			delete(s.pasts, key)
		} else {
			s.addPast(p)
		}
		s.showPast(key)
	}
	for request := range s.Requests() {
		for id := range s.OfRequest(s.Request(request)) {
			s.remember(s.Allocation(id), +1)
		}
	}
}

func (s *State) clonePasts() map[PastKey]*Past {
	pasts := make(map[PastKey]*Past, len(s.pasts))
	for key, p := range s.pasts {
		pasts[key] = p.clone()
	}
	return pasts
}

func (s *State) pastImages() []*Past {
	return slices.SortedFunc(maps.Values(s.clonePasts()), func(a, b *Past) int {
		return cmp.Or(cmp.Compare(a.Of.Queue, b.Of.Queue), cmp.Compare(a.Of.Partition, b.Of.Partition), cmp.Compare(a.Of.User, b.Of.User))
	})
}

// restorePasts replaces whatever restoring the allocations has counted.
func (s *State) restorePasts(pasts []*Past) {
	s.pasts, s.nextFade = map[PastKey]*Past{}, 0
	for _, p := range pasts {
		s.addPast(p.clone())
	}
	s.showPasts()
}
