package events

import "maps"

// MaxScaleNodes is the most nodes that a [ScaleQuery] tries, and the Max of one that gives none.
const MaxScaleNodes = 100_000

// ScaleQuery asks how many more nodes of one shape would be used, if they joined now, one after another. Nothing changes.
type ScaleQuery struct {
	// Give either Resources or Like, which names a node, live or lost, whose [NodeDescription.Shape] to copy.
	Resources Resources `json:"resources,omitempty"`
	Like      string    `json:"like,omitempty"`
	// Partition and each of Attributes take the place of what Like gives.
	Partition  string      `json:"partition,omitempty"`
	Attributes Map[Values] `json:"attributes,omitempty"`
	// Max is the most nodes that can be had.
	Max int  `json:"max,omitempty"`
	At  When `json:"at,omitempty"`
}

// ScaleReply answers a [ScaleQuery].
type ScaleReply struct {
	Moment
	Scaling
	// Shape is that of the nodes that were tried.
	Shape NodeShape `json:"shape"`
}

// Scaling is what more nodes would do.
type Scaling struct {
	// Nodes is how many would be used, and Start is how many allocations they would start. One node fewer would start less.
	Nodes int `json:"nodes"`
	Start int `json:"start"`
	// StillWait counts the allocations that would wait after that, by verdict.
	StillWait map[Verdict]int `json:"still_wait"`
	// Empty counts those of Nodes that would run nothing. They only raise a limit that is a share of the cluster, or hold a reservation.
	Empty int `json:"empty,omitempty"`
	// More is true if further nodes would start more, but the trial stopped at the query's Max, or ran short of time.
	More bool `json:"more,omitempty"`
	// Later counts the allocations that only a soft wait or the grant rate keeps off further nodes. It is 0 if More is true.
	Later int `json:"later,omitempty"`
}

// NodeShape is what nodes of one kind have in common.
type NodeShape struct {
	Resources  Resources   `json:"resources"`
	Partition  string      `json:"partition"`
	Attributes Map[Values] `json:"attributes,omitempty"`
}

// Shape returns a copy of what another machine like this one would have. That leaves out its name, agent, address and state of service.
func (d *NodeDescription) Shape() NodeShape {
	shape := NodeShape{Resources: maps.Clone(d.Resources), Partition: d.Partition, Attributes: Map[Values]{}}
	maps.Copy(shape.Attributes, d.Attributes)
	delete(shape.Attributes, AgentAttribute)
	delete(shape.Attributes, AddressAttribute)
	return shape
}

// Heartbeat returns the heartbeat with which a node of this shape joins.
func (s NodeShape) Heartbeat() *Heartbeat {
	return &Heartbeat{Resources: s.Resources, Partition: s.Partition, Attributes: s.Attributes}
}

// Name implements [Query].
func (*ScaleQuery) Name() QueryName { return QueryScale }

// NewReply implements [Query].
func (*ScaleQuery) NewReply() Reply { return new(ScaleReply) }

func (q *ScaleQuery) check() *Error {
	switch {
	case q.Like == "" && len(q.Resources) == 0:
		return invalidf("give what each new node offers, or name a node to copy with like").at("resources")
	case q.Like != "" && len(q.Resources) > 0:
		return invalidf("give either this or resources").at("like")
	case q.Max < 0 || q.Max > MaxScaleNodes:
		return invalidf("it must be from 1 to %d", MaxScaleNodes).at("max")
	}
	if err := checkOptionalName(q.Like); err != nil {
		return err.at("like")
	}
	heartbeat := Heartbeat{Resources: Resources{}, Partition: q.Partition, Attributes: q.Attributes}
	maps.Copy(heartbeat.Resources, q.Resources)
	return heartbeat.check()
}
