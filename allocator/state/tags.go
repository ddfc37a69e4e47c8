package state

import (
	"hash/fnv"

	"github.com/allot/allot/events"
)

// Tags is a one-word Bloom filter of the values of attributes. A node whose
// tags share no bit with a request's cannot pass its constraints, and nor can
// any node of a subtree whose merged tags share none.
type Tags uint64

// AnyNode is the tag that every node has.
const AnyNode Tags = 1

// TagsOf returns the tags of some values of an attribute.
func TagsOf(attribute string, values events.Values) Tags {
	var tags Tags
	for _, value := range values {
		hash := fnv.New32a()
		hash.Write([]byte(attribute + "=" + value))
		tags |= 2 << (hash.Sum32() % 63)
	}
	return tags
}
