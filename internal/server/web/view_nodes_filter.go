package web

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// longestFilter bounds the cost of a filter, each term of which looks at every node.
const longestFilter = 500

// nodeTest is one term of the map's filter.
type nodeTest func(*machine) bool

// nodeVocabulary is what a filter's terms can name.
type nodeVocabulary struct {
	attributes, resources []string
	// fill is the resource that "free" and "in use" are about.
	fill string
}

var (
	// Spaces part the terms, except between quotes or around an operator or a comma.
	filterTerm = regexp.MustCompile(`(?:\s*(?:[<>!=]=|[<>=,])\s*|"[^"]*"?|[^\s"])+`)
	comparison = regexp.MustCompile(`^(.*?)\s*([<>!=]=|[<>=])\s*(.*)$`)
	// statePhrase matches the words of the legend that have spaces.
	statePhrase = regexp.MustCompile(`(?i)"[^"]*"?|\b(?:in +(?:use|service)|set +aside|some +gpus +out|(?:window|booking) +ahead|with +a +whole +gpu +free)\b`)
	stateSpaces = strings.NewReplacer("-", " ", "_", " ")
)

// parse returns a test that passes the nodes which match every term. A term that is not understood is left out, and gets a hint.
func (v nodeVocabulary) parse(filter string) (matches nodeTest, hints []string) {
	if len(filter) > longestFilter {
		filter, hints = "", []string{fmt.Sprintf("The filter is left out: it may have at most %d bytes.", longestFilter)}
	}
	filter = statePhrase.ReplaceAllStringFunc(filter, func(phrase string) string {
		return text.Pick(phrase[0] == '"', phrase, strings.Join(strings.Fields(phrase), "-"))
	})
	var tests []nodeTest
	for _, term := range filterTerm.FindAllString(filter, -1) {
		term = strings.TrimSpace(term)
		if test, err := v.term(strings.ReplaceAll(term, `"`, "")); err != nil {
			hints = append(hints, fmt.Sprintf("“%s” is left out: %v.", term, err))
		} else {
			tests = append(tests, test)
		}
	}
	return func(m *machine) bool {
		return !slices.ContainsFunc(tests, func(test nodeTest) bool { return !test(m) })
	}, hints
}

func (v nodeVocabulary) term(term string) (nodeTest, error) {
	parts := comparison.FindStringSubmatch(term)
	if parts == nil {
		return v.word(term), nil
	}
	key, operator, value := parts[1], parts[2], parts[3]
	switch {
	case key == "" || value == "":
		return nil, fmt.Errorf("write a name before %s and a value after it, as in rack=r1 or cpu>=4", operator)
	case operator == "=" || operator == "==":
		return v.equals(key, value)
	case operator == "!=":
		test, err := v.equals(key, value)
		return func(m *machine) bool { return !test(m) }, err
	}
	return v.room(key, operator, value)
}

// word matches a state, or else a part of a node's name, or the whole of its partition or of an attribute's name or value.
func (v nodeVocabulary) word(word string) nodeTest {
	if test := v.state(word); test != nil {
		return test
	}
	lower, is := strings.ToLower(word), sameAs(word)
	return func(m *machine) bool {
		for key, values := range m.Attributes {
			if is(key) || slices.ContainsFunc(values, is) {
				return true
			}
		}
		return is(m.Partition) || strings.Contains(strings.ToLower(m.Node), lower)
	}
}

// state returns the test for a word of the legend, or for the command line's word for the same. It returns nil for any other.
func (v nodeVocabulary) state(word string) nodeTest {
	word = strings.ToLower(stateSpaces.Replace(word))
	switch word {
	case "free":
		return func(m *machine) bool { return m.Room[v.fill] > 0 }
	case "with a whole gpu free":
		return func(m *machine) bool { return m.Room[events.GPU] >= events.Unit }
	case "in use":
		return func(m *machine) bool { return m.Used[v.fill] > 0 }
	case "up":
		return func(m *machine) bool { return !m.is(nodeLost) && !m.is(nodeStopped) }
	case string(events.ModeDrain), string(events.ModeCordon):
		return func(m *machine) bool { return m.Maintenance == events.Mode(word) }
	}
	for _, state := range nodeStates {
		if strings.EqualFold(string(state), word) {
			return func(m *machine) bool { return m.is(state) }
		}
	}
	return nil
}

// equals matches the whole of a value, or of one of several between commas.
func (v nodeVocabulary) equals(key, value string) (nodeTest, error) {
	choices := text.Mapped(strings.Split(value, ","), strings.TrimSpace)
	is := sameAs(append(choices, value)...)
	switch attribute := slices.IndexFunc(v.attributes, sameAs(key)); {
	case sameAs(stateKey)(key):
		return v.anyState(choices)
	case sameAs(partitionKey)(key):
		return func(m *machine) bool { return is(m.Partition) }, nil
	case attribute >= 0:
		return func(m *machine) bool { return slices.ContainsFunc(m.Attributes[v.attributes[attribute]], is) }, nil
	case sameAs(events.HostAttribute, "node", "name")(key):
		return func(m *machine) bool { return is(m.Node) }, nil
	case slices.ContainsFunc(v.resources, sameAs(key)):
		return nil, fmt.Errorf("for free room, write %s>=%s", key, value)
	}
	return nil, fmt.Errorf("no node has the attribute %s; there are %s", key, text.Names(append([]string{stateKey, partitionKey}, v.attributes...)))
}

func (v nodeVocabulary) anyState(words []string) (nodeTest, error) {
	tests := make([]nodeTest, len(words))
	for i, word := range words {
		if tests[i] = v.state(word); tests[i] == nil {
			return nil, fmt.Errorf("a state is one of %s", strings.Join(text.Mapped(nodeStates, func(s nodeState) string { return string(s) }), ", "))
		}
	}
	return func(m *machine) bool { return slices.ContainsFunc(tests, func(test nodeTest) bool { return test(m) }) }, nil
}

// room compares a node's free room with an amount. A node that has none of the resource never matches.
func (v nodeVocabulary) room(resource, operator, value string) (nodeTest, error) {
	i := slices.IndexFunc(v.resources, sameAs(resource))
	if i < 0 {
		return nil, fmt.Errorf("no node has the resource %s; there are %s", resource, cmp.Or(text.Names(v.resources), "none"))
	}
	resource = v.resources[i]
	amount, err := events.ParseQuantity(resource, value)
	return func(m *machine) bool {
		sign := "<=>"[1+cmp.Compare(m.Room[resource], amount)]
		return m.offered()[resource] > 0 && strings.IndexByte(operator, sign) >= 0
	}, err
}

// sameAs returns a test for any of some words, in any letter case.
func sameAs(words ...string) func(string) bool {
	return func(other string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, other) })
	}
}
