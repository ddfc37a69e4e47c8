package timeline

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Partition is the key that groups nodes by their partition. Any other is an attribute.
const Partition = "partition"

// Group is the nodes of one row, in the order of their names.
type Group struct {
	// Value is what they have of the key that they were grouped by. It is empty for a range of names.
	Value string
	Nodes []*Node
}

// Sort puts nodes in the order of their names, with n2 before n10.
func Sort(nodes []*Node) {
	slices.SortFunc(nodes, func(a, b *Node) int { return CompareNames(a.Name, b.Name) })
}

// Value returns a node's partition, or its values of an attribute.
func (n *Node) Value(key string) string {
	switch {
	case n.Description == nil:
		return "(removed)"
	case key == Partition:
		return n.Description.Partition
	}
	return cmp.Or(strings.Join(n.Description.Attributes[key], ", "), "(none)")
}

// ByValue groups sorted nodes by their [Node.Value].
func ByValue(nodes []*Node, key string) (groups []Group) {
	byValue := map[string][]*Node{}
	for _, n := range nodes {
		value := n.Value(key)
		byValue[value] = append(byValue[value], n)
	}
	for _, value := range slices.SortedFunc(maps.Keys(byValue), CompareNames) {
		groups = append(groups, Group{value, byValue[value]})
	}
	return groups
}

// InRanges cuts sorted nodes into groups of a size.
func InRanges(nodes []*Node, size int) (groups []Group) {
	for part := range slices.Chunk(nodes, size) {
		groups = append(groups, Group{Nodes: part})
	}
	return groups
}

// Between reports whether a node's name is in a range, with both its ends. An empty end is open.
func (n *Node) Between(first, last string) bool {
	return (first == "" || CompareNames(first, n.Name) <= 0) && (last == "" || CompareNames(n.Name, last) <= 0)
}

// CompareNames compares runs of digits as numbers.
func CompareNames(a, b string) int {
	for restA, restB := a, b; restA != "" || restB != ""; {
		partA, partB := firstPart(restA), firstPart(restB)
		restA, restB = restA[len(partA):], restB[len(partB):]
		order := 0
		if startsWithDigit(partA) && startsWithDigit(partB) {
			partA, partB = strings.TrimLeft(partA, "0"), strings.TrimLeft(partB, "0")
			order = cmp.Compare(len(partA), len(partB))
		}
		if order = cmp.Or(order, strings.Compare(partA, partB)); order != 0 {
			return order
		}
	}
	return strings.Compare(a, b)
}

// firstPart returns the digits that a name starts with, or else all before its first digit.
func firstPart(name string) string {
	end := 0
	for end < len(name) && startsWithDigit(name[end:]) == startsWithDigit(name) {
		end++
	}
	return name[:end]
}

func startsWithDigit(text string) bool { return text != "" && '0' <= text[0] && text[0] <= '9' }
