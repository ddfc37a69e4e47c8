package state

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/events"
)

// Image is a state as plain data, without anything that can be derived. Equal states have equal
// images. The newest checkpoint version stores it as it is.
type Image struct {
	Header      ImageHeader       `json:"header"`
	Nodes       []NodeImage       `json:"nodes"`       // by name
	Requests    []RequestImage    `json:"requests"`    // the oldest first
	Allocations []AllocationImage `json:"allocations"` // the oldest first
	Ended       []Ended           `json:"ended"`       // the oldest first
}

// ImageHeader is the part of an image that does not grow with the cluster.
type ImageHeader struct {
	Seq      uint64         `json:"seq"`
	N        uint64         `json:"n"`
	Now      events.Time    `json:"now"`
	Config   *events.Config `json:"config"`
	VetoCost VetoCost       `json:"ration"`
	Ticks    Ticks          `json:"ticks"`
	Pricing  Pricing        `json:"market"`
	Rules    int            `json:"rules"`
	Opened   bool           `json:"opened"`
	Shift    Shift          `json:"shift"`
	Debts    []Debt         `json:"paces,omitempty"` // by user
	Runs     []RunRecord    `json:"runs,omitempty"`  // the least recently updated first

	Bookings  []events.BookingView `json:"bookings,omitempty"`
	Pasts     []*Past              `json:"pasts,omitempty"`
	SetAsides []SetAsides          `json:"set_asides,omitempty"` // by user
}

// NodeImage is one node.
type NodeImage struct {
	Description *events.NodeDescription `json:"description"`
	Live        bool                    `json:"live"`
	Heard       events.Time             `json:"heard"`
	LostAt      events.Time             `json:"lost_at,omitempty"`

	Absolved  uint64           `json:"absolved,omitempty"`
	DownSince events.Time      `json:"down_since,omitempty"`
	Withdrawn events.Resources `json:"withdrawn,omitempty"`
}

// RequestImage is one live request. Accepted has its present count, priority, max_running and blocked.
type RequestImage struct {
	Accepted events.Accepted `json:"accepted"`
	Progress Progress        `json:"progress"`
	AppBorn  uint64          `json:"app_born"`

	AppLearned bool         `json:"app_learned,omitempty"`
	Claims     []ClaimImage `json:"claims,omitempty"` // the most senior first

	UserBorn      uint64   `json:"user_born,omitempty"`
	PutBack       []*Task  `json:"put_back,omitempty"` // by index
	FailedIndexes string   `json:"failed_indexes,omitempty"`
	Mishaps       []Mishap `json:"mishaps,omitempty"`
}

// ClaimImage is one claim.
type ClaimImage struct {
	Reserved events.Reserved `json:"reserved"`
	Born     uint64          `json:"born"`
	Since    events.Time     `json:"since"`
	Stalled  bool            `json:"stalled"`
}

// AllocationImage is one running allocation.
type AllocationImage struct {
	Request     events.RequestID  `json:"request"`
	K           int               `json:"k"`
	Node        string            `json:"node"`
	Born        uint64            `json:"born"`
	Started     events.Time       `json:"started"`
	GPUs        []int             `json:"gpus,omitempty"`
	Rank        int               `json:"rank,omitempty"`
	Stopping    events.StopReason `json:"stopping,omitempty"`
	Deadline    events.Time       `json:"deadline,omitempty"`
	ExpectedRun events.Duration   `json:"expected_run,omitempty"`
	DueUntil    events.Time       `json:"due_until,omitempty"`
	Index       int               `json:"index,omitempty"`
	Earlier     *Task             `json:"earlier,omitempty"`
}

// Image returns the state as plain data. The image shares only immutable values with the state.
func (s *State) Image() *Image {
	image := &Image{Header: ImageHeader{
		Seq: s.Seq, N: s.N, Now: s.Now, Config: s.config, VetoCost: s.VetoCost, Ticks: s.Ticks, Pricing: s.Pricing.image(),
		Rules: s.Rules, Opened: s.Opened, Shift: s.Shift, Debts: s.debtImages(), Runs: s.history.image(),
		Bookings: s.BookingViews(), Pasts: s.pastImages(), SetAsides: s.setAsideImages(),
	}}
	for id := range s.NodesFrom("") {
		n := s.Node(id)
		down := cmp.Or(n.Down, &DownNode{})
		image.Nodes = append(image.Nodes, NodeImage{n.NodeDescription, n.Live, n.Heard, n.LostAt, n.Absolved, down.Since, down.Withdrawn})
	}
	image.Requests = slices.Grow(image.Requests, s.requests.Len())
	image.Allocations = slices.Grow(image.Allocations, s.allocations.Len())
	for id := range s.Requests() {
		r := s.Request(id)
		image.Requests = append(image.Requests, s.requestImage(r))
		for id := range s.OfRequest(r) {
			a := s.Allocation(id)
			image.Allocations = append(image.Allocations,
				AllocationImage{r.ID, a.K, s.Node(a.Node).Node, a.Born, a.Started, a.GPUs, a.Rank, a.Stopping, a.Deadline, a.ExpectedRun, a.DueUntil, a.Index, a.earlier})
		}
	}
	slices.SortFunc(image.Allocations, func(a, b AllocationImage) int { return cmp.Compare(a.Born, b.Born) })
	s.ended.byN.Scan(func(_ uint64, e *Ended) bool {
		if !e.forgottenAt(s.Now) {
			image.Ended = append(image.Ended, *e)
		}
		return true
	})
	return image
}

func (s *State) requestImage(r *Request) RequestImage {
	image := RequestImage{
		Accepted: s.Accepted(r), Progress: r.Progress, AppBorn: s.App(r.App).Born, AppLearned: s.App(r.App).Learned, Claims: s.claimImages(r),
		UserBorn: s.UserAccount(r.UserAccount).Born, FailedIndexes: s.failedIndexes(r), Mishaps: r.Mishaps,
	}
	for e := range s.entriesOf(r, false) {
		image.PutBack = append(image.PutBack, e.task)
	}
	return image
}

// Accepted describes a request as it is scheduled now.
func (s *State) Accepted(r *Request) events.Accepted {
	shape := s.Shape(r.Shape)
	return events.Accepted{
		Request: r.ID, Queue: s.Leaf(r).Path, App: s.App(r.App).Name, Partition: s.PartitionOf(r).Name,
		Resources: shape.Resources, Constraints: shape.Constraints, Prefer: shape.Prefer,
		Count: int(r.Count), Priority: int(r.Priority), Gang: r.Gang, Estimate: r.Estimate,
		MaxWait: r.MaxWait, Requeue: r.Requeue, Payload: r.Payload, Digest: r.Digest,
		Indexes: r.Indexes.String(), MaxRunning: int(r.MaxRunning), After: r.After, NotBefore: r.NotBefore, Blocked: r.Blocked,
		Retries: r.Retries, MaxRun: r.MaxRun, RequeueAtMaxRun: r.RequeueAtMaxRun, Grace: r.Grace, Labels: r.Labels,
	}
}

// Restore returns the state that an image was taken of.
func Restore(image *Image) (*State, error) {
	if image.Header.Config == nil {
		return nil, errors.New("the image has no config")
	}
	s := New(image.Header.Config)
	s.requestsByID = make(map[events.RequestID]RequestID, len(image.Requests))
	if err := cmp.Or(s.restoreNodes(image.Nodes), s.restoreRequests(image.Requests)); err != nil {
		return nil, err
	}
	if err := s.restoreAllocations(image.Allocations); err != nil {
		return nil, err
	}
	if err := s.restoreClaims(image.Requests); err != nil {
		return nil, err
	}
	s.history.restore(image.Header.Runs)
	s.restorePasts(image.Header.Pasts)
	s.restoreSetAsides(image.Header.SetAsides)
	for _, b := range image.Header.Bookings {
		s.setBooking(b.ID, &b)
	}
	s.Pricing = image.Header.Pricing.restored()
	for _, p := range image.Header.Debts {
		s.setDebt(p.User, p.PaidAt)
	}
	for _, e := range image.Ended {
		s.ended.add(e)
	}
	s.Seq, s.N, s.Now, s.VetoCost = image.Header.Seq, image.Header.N, image.Header.Now, image.Header.VetoCost
	s.Ticks = image.Header.Ticks
	s.Opened, s.Shift = image.Header.Opened, image.Header.Shift
	s.setRules(image.Header.Rules)
	return s, nil
}

func (s *State) restoreNodes(nodes []NodeImage) error {
	byHeard := func(a, b NodeImage) int { return cmp.Compare(a.Heard, b.Heard) }
	for _, n := range slices.SortedFunc(slices.Values(nodes), byHeard) {
		if n.Description == nil {
			return errors.New("the image has a node with no description")
		}
		s.Now = max(n.Heard, n.LostAt)
		s.describeNode(n.Description, n.Live)
		restored := s.Node(s.FindNode(n.Description.Node))
		restored.Absolved = n.Absolved
		s.resetDown(restored, n.DownSince, n.Withdrawn)
	}
	return nil
}

func (s *State) restoreRequests(requests []RequestImage) error {
	for i := range requests {
		r := &requests[i]
		if leaf := s.Policy.Lookup(r.Accepted.Queue); leaf == nil || !leaf.IsLeaf() {
			return fmt.Errorf("the image has request %s in %s, which is no leaf", r.Accepted.Request, r.Accepted.Queue)
		}
		added := s.Request(s.addRequest(&r.Accepted, r.Progress, r.AppBorn, r.UserBorn))
		s.restoreTasks(added, r)
		s.App(added.App).Learned = r.AppLearned
		if added.Protection.Until != 0 {
			s.Account(added.Account).Turns++
		}
	}
	return nil
}

func (s *State) restoreTasks(r *Request, image *RequestImage) {
	r.Mishaps = image.Mishaps
	for _, t := range image.PutBack {
		s.fileTask(r, t)
	}
	if image.FailedIndexes != "" {
		failed, _ := events.ParseIndexes(image.FailedIndexes) // the checkpoint's checksums have passed
		for index := range failed.All() {
			s.fileFailed(r, index)
		}
	}
}

func (s *State) restoreAllocations(allocations []AllocationImage) error {
	for _, a := range allocations {
		request, node := s.FindRequest(a.Request), s.FindNode(a.Node)
		if request == 0 || !s.Node(node).Live {
			return fmt.Errorf("the image has allocation %s, and lacks its request or its node", a.Request.Allocation(a.K))
		}
		// Work may run on with a resource that no node has any more.
		if shape := s.Shape(s.Request(request).Shape); slices.ContainsFunc(shape.Needs, func(n Need) bool { return n.Slot == resource.NoSlot }) {
			s.makeSlots(shape.Resources)
		}
		s.edit(a.Request, func(*Request) {
			s.addAllocation(Allocation{
				Request: request, Node: node, K: a.K, Born: a.Born, Started: a.Started, GPUs: a.GPUs,
				Rank: a.Rank, Stopping: a.Stopping, Deadline: a.Deadline, ExpectedRun: a.ExpectedRun, DueUntil: a.DueUntil,
				Index: a.Index, earlier: a.Earlier,
			})
		})
	}
	return nil
}

func (s *State) claimImages(r *Request) (images []ClaimImage) {
	for _, id := range r.Claims {
		c := s.Claim(id)
		images = append(images, ClaimImage{s.DescribeClaim(c), c.Born, c.Since, c.Stalled})
	}
	return images
}

func (s *State) restoreClaims(requests []RequestImage) error {
	var claims []ClaimImage
	for i := range requests {
		for _, c := range requests[i].Claims {
			missing := slices.ContainsFunc(c.Reserved.Nodes, func(name string) bool { return !s.Node(s.FindNode(name)).Live })
			if missing || len(c.Reserved.Nodes) != len(c.Reserved.Members) || c.Reserved.Request != requests[i].Accepted.Request {
				return fmt.Errorf("the image has a reservation for %s, and lacks its nodes", requests[i].Accepted.Request)
			}
			claims = append(claims, c)
		}
	}
	slices.SortFunc(claims, func(a, b ClaimImage) int { return cmp.Compare(a.Born, b.Born) })
	for _, c := range claims {
		s.Claim(s.reserve(&c.Reserved, c.Born, c.Since)).Stalled = c.Stalled
	}
	return nil
}
