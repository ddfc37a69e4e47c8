// Package guard lets the commands of a fix refuse to act once what they would change has changed.
//
// The search for fixes takes a digest of each such thing, and the command takes it again before it sends anything.
package guard

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Flag is the name of the flag that takes a list of guards.
const Flag = "if-unchanged"

// Kind says what a guard watches.
type Kind string

// The kinds of guard.
const (
	Setting Kind = "setting" // one key of the config, such as root.ml.max
	Max     Kind = "max"     // the amount that a queue's max comes to, which for a percentage changes with the nodes and the queues above
	Config  Kind = "config"  // the whole config; it has no name
	Node    Kind = "node"    // a node's maintenance and windows, and whether it is set aside
	Booking Kind = "booking"
	Request Kind = "request" // a request's terms and state, or that there is no such request
	Work    Kind = "work"    // as Request, and also which of its allocations wait, run or have ended, and which requests it blocks
)

// Guard is a thing in the cluster, with a digest of how it was.
type Guard struct {
	Kind         Kind
	Name, Digest string
}

// MaxName is the name of a guard of the kind [Max].
func MaxName(queue, partition, resource string) string {
	return queue + "/" + partition + "/" + resource
}

// On returns a guard of a thing as it is now.
func On(cluster Cluster, kind Kind, name string) (Guard, error) {
	seen, err := look(cluster, kind, name)
	return Guard{kind, name, digest(seen.facts)}, err
}

// Check returns an error that says what has changed, if anything has.
func Check(cluster Cluster, guards []Guard) error {
	for _, g := range guards {
		seen, err := look(cluster, g.Kind, g.Name)
		if err != nil {
			return err
		}
		if digest(seen.facts) != g.Digest {
			return fmt.Errorf("this fix is out of date, so the command did nothing: %s; 'allot why REQUEST --fix' finds new fixes", seen.change)
		}
	}
	return nil
}

func digest(facts any) string {
	data, _ := json.Marshal(facts) // they are plain data
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:4])
}

// Format writes guards as KIND:NAME@DIGEST, with commas between.
func Format(guards []Guard) string {
	items := make([]string, len(guards))
	for i, g := range guards {
		items[i] = string(g.Kind)
		if g.Name != "" {
			items[i] += ":" + g.Name
		}
		items[i] += "@" + g.Digest
	}
	return strings.Join(items, ",")
}

// firstItem matches the first guard of a list. A name may itself have commas, colons and at signs.
var firstItem = regexp.MustCompile(`^([a-z]+)(?::(.+?))?@([0-9a-f]{8})(?:,|$)`)

// Parse reads what [Format] writes. An empty list is an error, so that an unset shell variable does not drop the guards.
func Parse(list string) (guards []Guard, err error) {
	for len(guards) == 0 || list != "" {
		item := firstItem.FindStringSubmatch(list)
		if item == nil {
			return nil, errors.New("expected KIND:NAME@DIGEST, just as 'allot why --fix' prints it")
		}
		guards, list = append(guards, Guard{Kind(item[1]), item[2], item[3]}), list[len(item[0]):]
	}
	return guards, nil
}
