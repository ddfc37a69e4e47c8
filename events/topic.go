package events

import (
	"strings"
)

// topicParts has the number of tokens in each kind of topic, such as allocation.<user>.<node>.
var topicParts = map[string]int{"allocation": 3, clusterTopic: 1, "node": 2, "request": 2, "veto": 2}

const maxTopicParts = 3

// checkTopic refuses a topic that no decision could have.
func checkTopic(topic string) *Error {
	if topic == "" {
		return nil
	}
	tokens := strings.SplitN(topic, ".", maxTopicParts+1)
	parts, known := topicParts[tokens[0]]
	switch {
	case tokens[0] == "*" && len(tokens) > 2 && !isWildcard(tokens[1]) && !isWildcard(tokens[2]):
		parts = 2 // far likelier a user's name than a user and a node, whose topic can begin with allocation
	case tokens[0] == "*" || topic == ">":
		parts = maxTopicParts
	case !known:
		return invalidf("there is no topic %s; %s", quote(tokens[0]), suggest(tokens[0], sortedKeys(topicParts)))
	}
	if len(tokens) > parts {
		return tooManyParts(topic, parts)
	}
	for i, token := range tokens[1:] {
		if wild := token == "*" || token == ">" && i == len(tokens)-2; !wild && checkQueueName(token) != nil {
			return checkQueueName(token)
		}
	}
	return nil
}

func isWildcard(token string) bool { return token == "*" || token == ">" }

func tooManyParts(topic string, parts int) *Error {
	root, name, _ := strings.Cut(strings.TrimRight(topic, ".*>"), ".")
	switch {
	case parts == maxTopicParts:
		return invalidf("%s has too many parts; write each dot in a name as ~, as in jane~doe", quote(topic))
	case parts == 1 || name == "":
		return invalidf("%s has too many parts; write %s", quote(topic), quote(root))
	}
	return invalidf("%s has too many parts; write %s, with each dot in a name as ~", quote(topic), quote(root+"."+Token(name)))
}
