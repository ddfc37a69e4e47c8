package state

import (
	"hash/fnv"

	"github.com/allot/allot/events"
)

// Tags is a one-word Bloom filter of attribute values. Each value sets one bit in each half. If a node's tags do not meet a
// request's, the node fails its constraints. So does every node of a subtree whose merged tags do not.
type Tags uint64

// AnyNode is the tag that every node has.
const AnyNode Tags = 1<<32 | 1

// Meet reports whether two sets of tags may have one in common.
func (t Tags) Meet(other Tags) bool {
	both := t & other
	return uint32(both) != 0 && both>>32 != 0
}

// TagsOf returns the tags of some values of an attribute.
func TagsOf(attribute string, values events.Values) Tags {
	var tags Tags
	for _, value := range values {
		hash := fnv.New32a()
		hash.Write([]byte(attribute + "=" + value))
		sum := hash.Sum32()
		tags |= 2<<(sum%31) | 2<<(32+sum/31%31)
	}
	return tags
}
