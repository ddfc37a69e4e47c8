package state

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/resource"
	"github.com/allot/allot/events"
)

// Shape is what a request asks of a node: resources, constraints and preference. Requests that ask the same share one.
type Shape struct {
	*Spec
	// Ask has the resources that have a slot. Needs has all of them, in order of name.
	Ask   resource.Vector
	Needs []Need
	Bound resource.Bound

	refs int32
}

// Need is an ask of one resource.
type Need struct {
	Name   string
	Slot   resource.Slot
	Amount int64
}

// Spec is the part of a shape that never changes.
type Spec struct {
	Resources   events.Resources
	Constraints []events.Constraint
	Prefer      *events.Preference

	// Requirements has the constraints, gathered by attribute.
	Requirements []Requirement
	// Spreads is true if any constraint has a limit. SpreadsWidely is true if one such is on an attribute other than host.
	Spreads, SpreadsWidely bool
	// Same has the attributes with a "same" constraint.
	Same []string
	// HostLimit is the limit on host, or 0.
	HostLimit int
	// Listed counts the values that the constraints list.
	Listed int
	// PreferredHosts are sorted.
	PreferredHosts events.Values
	// Tags has the tags of which a node must have at least one.
	Tags Tags
	// Hosts, unless it is nil, has every node that could meet the constraints.
	Hosts events.Values
	// OwnTags is like Tags, for comparing with one node's [Node.OwnTags].
	OwnTags Tags

	key, resourcesKey string
}

// Requirement is all the constraints on one attribute. Its lists are sorted.
type Requirement struct {
	Attribute string
	// In has lists of values. A node must have a value from each list.
	In    []events.Values
	NotIn events.Values
	// Limit is the smallest one given, or 0.
	Limit int
	Same  bool
	// Present is true if a node must have the attribute, and Absent if it must not.
	Present, Absent bool
	// Tags has the tags of which a node must have at least one.
	Tags Tags
}

// MostOnANode is how many of an app's allocations the limit constraints allow on one node, or NoLimit.
func (t *Spec) MostOnANode() int {
	most := NoLimit
	for _, q := range t.Requirements {
		most = min(most, cmp.Or(q.Limit, NoLimit))
	}
	return most
}

// NeedsArranging reports whether the place of one allocation can keep another off a different node.
func (t *Spec) NeedsArranging() bool { return t.SpreadsWidely || len(t.Same) > 0 }

// Shape returns a record.
func (s *State) Shape(id ShapeID) *Shape { return s.shapes.At(id) }

// ShapeCount counts the shapes.
func (s *State) ShapeCount() int { return s.shapes.Len() }

func (s *State) retainShape(a *events.Accepted) ShapeID {
	var scratch [128]byte
	key := appendShapeKey(scratch[:0], a)
	id := s.shapesByKey[string(key)]
	if id == 0 {
		id = s.shapes.Add(Shape{Spec: newSpec(a, string(key))})
		s.Shape(id).vectorize(s.Names)
		s.shapesByKey[s.Shape(id).key] = id
	}
	s.Shape(id).refs++
	return id
}

func (s *State) dropShape(id ShapeID) {
	shape := s.Shape(id)
	shape.refs--
	if shape.refs == 0 {
		delete(s.shapesByKey, shape.key)
		s.shapes.Remove(id)
	}
}

func appendShapeKey(key []byte, a *events.Accepted) []byte {
	names := a.Resources.Names()
	key = AppendTexts(key, names...)
	for _, name := range names {
		key = binary.AppendVarint(key, int64(a.Resources[name]))
	}
	key = binary.AppendVarint(key, int64(len(a.Constraints)))
	for _, c := range a.Constraints {
		key = AppendTexts(AppendTexts(AppendTexts(key, c.Attribute), c.In...), c.NotIn...)
		key = append(binary.AppendVarint(key, int64(c.Limit)), flagsOf(c))
	}
	if a.Prefer != nil {
		key = AppendTexts(AppendTexts(key, a.Prefer.Hosts...), a.Prefer.Racks...)
	}
	return key
}

// flagsOf encodes a constraint's Same and Exists, of which it has one at most.
func flagsOf(c events.Constraint) byte {
	switch {
	case c.Same:
		return 1
	case c.Exists == nil:
		return 0
	case *c.Exists:
		return 2
	}
	return 3
}

// AppendTexts adds a list of texts to a key, so that different lists give different keys.
func AppendTexts(key []byte, texts ...string) []byte {
	key = binary.AppendVarint(key, int64(len(texts)))
	for _, text := range texts {
		key = append(binary.AppendVarint(key, int64(len(text))), text...)
	}
	return key
}

func newSpec(a *events.Accepted, key string) *Spec {
	t := &Spec{Resources: a.Resources, Constraints: a.Constraints, Prefer: a.Prefer, Tags: AnyNode, key: key, resourcesKey: resourcesKey(a.Resources)}
	for _, c := range a.Constraints {
		i := slices.IndexFunc(t.Requirements, func(r Requirement) bool { return r.Attribute == c.Attribute })
		if i < 0 {
			i, t.Requirements = len(t.Requirements), append(t.Requirements, Requirement{Attribute: c.Attribute, Tags: AnyNode})
		}
		t.Requirements[i].add(c)
		t.Listed += len(c.In) + len(c.NotIn)
		switch {
		case c.Limit > 0:
			t.Spreads, t.SpreadsWidely = true, t.SpreadsWidely || c.Attribute != events.HostAttribute
		case len(c.In) > 0 && c.Attribute == events.HostAttribute:
			t.Hosts = c.In
		case len(c.In) > 0:
			t.Tags = TagsOf(c.Attribute, c.In)
			t.Requirements[i].Tags = t.Tags
		}
	}
	for _, q := range t.Requirements {
		slices.Sort(q.NotIn)
		if q.Same {
			t.Same = append(t.Same, q.Attribute)
		}
		if q.Attribute == events.HostAttribute {
			t.HostLimit = q.Limit
		}
	}
	if a.Prefer != nil {
		t.PreferredHosts = slices.Compact(slices.Sorted(slices.Values(a.Prefer.Hosts)))
	}
	t.OwnTags = t.Tags
	if t.Hosts != nil {
		t.OwnTags = TagsOf(events.HostAttribute, t.Hosts)
	}
	return t
}

func (r *Requirement) add(c events.Constraint) {
	if len(c.In) > 0 {
		r.In = append(r.In, slices.Sorted(slices.Values(c.In)))
	}
	r.NotIn = append(r.NotIn, c.NotIn...)
	r.Same = r.Same || c.Same
	r.Present = r.Present || c.Same || c.Limit > 0 || c.Exists != nil && *c.Exists
	r.Absent = r.Absent || c.Exists != nil && !*c.Exists
	if c.Limit > 0 && (r.Limit == 0 || c.Limit < r.Limit) {
		r.Limit = c.Limit
	}
}

func (shape *Shape) vectorize(names resource.Names) {
	shape.Ask = names.Vector(shape.Resources)
	shape.Bound = shape.Ask.Bound()
	shape.Needs = make([]Need, 0, len(shape.Resources))
	for _, name := range shape.Resources.Names() {
		need := Need{name, names.Slot(name), int64(shape.Resources[name])}
		shape.Needs = append(shape.Needs, need)
		if need.Slot == resource.NoSlot {
			shape.Bound[resource.Others] = resource.Unlimited
		}
	}
}

// TidyConstraints returns constraints in a canonical form, sorted and without repeats.
func TidyConstraints(constraints []events.Constraint) []events.Constraint {
	set := func(values events.Values) events.Values { return slices.Compact(slices.Sorted(slices.Values(values))) }
	compare := func(x, y events.Constraint) int {
		return cmp.Or(strings.Compare(x.Attribute, y.Attribute), cmp.Compare(flagsOf(x), flagsOf(y)), cmp.Compare(x.Limit, y.Limit),
			slices.Compare(x.NotIn, y.NotIn), slices.Compare(x.In, y.In))
	}
	tidy := make([]events.Constraint, len(constraints))
	for i, c := range constraints {
		c.In, c.NotIn = set(c.In), set(c.NotIn)
		tidy[i] = c
	}
	slices.SortFunc(tidy, compare)
	return slices.CompactFunc(tidy, func(x, y events.Constraint) bool { return compare(x, y) == 0 })
}
