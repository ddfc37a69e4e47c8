package namecheck

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/allot/allot/events"
)

// synonyms are what people and other schedulers call the standard resources.
var synonyms = map[string]string{
	"cpu": events.CPU, "vcpu": events.CPU, "core": events.CPU, "vcore": events.CPU, "cpucore": events.CPU, "proc": events.CPU, "processor": events.CPU,
	"memory": events.Memory, "mem": events.Memory, "ram": events.Memory,
	"gpu":  events.GPU,
	"disk": events.Disk, "storage": events.Disk,
}

var (
	// These match what may stand around the word, as in nvidia.com/gpu, num_gpus or memory-mb.
	vendorPrefix = regexp.MustCompile(`^(.*/|(requests|limits|gres)[.:])`)
	countPrefix  = regexp.MustCompile(`^(num|n|max|total|ephemeral)`)
	unitSuffix   = regexp.MustCompile(`([kmgt]i?b|bytes|size|space|count)$`)

	hostWords = []string{"node", "nodes", "nodename", "nodelist", "name", "hosts", "hostname", "machine", "server"}
	separator = strings.NewReplacer("-", "", "_", "", ".", "")
)

// standardResource returns the standard resource that a name is, or is another word for. A name such as tpu or gpu_memory is neither.
func standardResource(name string) string {
	word := bare(name)
	if standard := standardWord(word); standard != "" {
		return standard
	}
	return standardWord(unitSuffix.ReplaceAllString(countPrefix.ReplaceAllString(word, ""), ""))
}

// bare returns a name in lower case, without its vendor and its punctuation.
func bare(name string) string {
	return separator.Replace(vendorPrefix.ReplaceAllString(strings.ToLower(name), ""))
}

// standardWord allows a plural, a doubled letter, or letters out of order. In a word of three, any other slip may be a real device.
func standardWord(word string) string {
	if standard := cmp.Or(synonyms[word], synonyms[strings.TrimSuffix(word, "s")]); standard != "" {
		return standard
	}
	for _, standard := range []string{events.CPU, events.Memory, events.GPU, events.Disk} {
		if letters(word) == letters(standard) && len(word) <= len(standard)+1 || standard == events.Memory && levenshtein.ComputeDistance(word, standard) == 1 {
			return standard
		}
	}
	return ""
}

// letters returns the distinct letters of a word, sorted.
func letters(word string) string {
	return string(slices.Compact(slices.Sorted(slices.Values([]byte(word)))))
}

// meantResource prefers what the nodes call the same resource, even if that is not its standard name.
func meantResource(name string, offered []string) string {
	standard := standardResource(name)
	if standard == "" {
		return closest(name, slices.DeleteFunc(slices.Clone(offered), func(other string) bool { return standardResource(other) == other }))
	}
	at := slices.IndexFunc(offered, func(other string) bool { return standardResource(other) == standard })
	switch {
	case at >= 0 && !slices.Contains(offered, standard):
		return offered[at]
	case standard != name:
		return standard
	}
	return ""
}

func meantAttribute(name string, known []string) string {
	if slices.Contains(hostWords, bare(name)) {
		return events.HostAttribute
	}
	return closest(name, known)
}

// closest returns the choice that is within a slip or two of a name, or that has it as a part, as gpu_model has model.
func closest(name string, choices []string) (best string) {
	name = strings.ToLower(name)
	least := min(2, len(name)/2) + 1
	for _, choice := range choices {
		distance := levenshtein.ComputeDistance(name, strings.ToLower(choice))
		if len(name) > 3 && len(choice) > 3 && (strings.Contains(choice, name) || strings.Contains(name, choice)) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = choice, distance
		}
	}
	return best
}
