package yarn

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/allot/allot/events"
)

type jsonRule struct {
	Type, Matches, Policy, ParentQueue, FallbackResult, Value, CustomPlacement string
}

// jsonTargets gives the target queue of each policy that can have a parentQueue.
var jsonTargets = map[string]string{
	"user":               userVariable,
	"primaryGroup":       primaryVariable,
	"primaryGroupUser":   primaryVariable + "." + userVariable,
	"secondaryGroup":     secondaryVariable,
	"secondaryGroupUser": secondaryVariable + "." + userVariable,
}

func (im *importer) jsonRules() []rule {
	p := im.get(prefix + "mapping-rule-json")
	if p.text() == "" {
		if file := im.get(prefix + "mapping-rule-json-file"); file != nil {
			im.note(missing, "no other file is read; paste its rules into mapping-rule-json, and import again", file.Subject)
		}
		return nil
	}
	var document struct{ Rules []jsonRule }
	if err := json.Unmarshal([]byte(p.value), &document); err != nil {
		im.refuse(p.Subject, `expected JSON such as {"rules": [...]}: %v`, err)
	}
	var rules, defaults []rule
	for i, given := range document.Rules {
		r := rule{source: Subject{fmt.Sprintf("rule %d in %s", i+1, p.Name), p.Place}, orDefault: given.FallbackResult == "placeDefault"}
		r.Queue = given.target()
		switch {
		case given.Policy == "specified" || r.Queue == "%specified":
			im.note(noEffect, "a request that names its queue always goes there", r.source)
		case r.Queue == "" || given.Type != "user" && given.Type != "group":
			im.note(noEffect, "a mapping goes by user or group, and cannot reject or look at an app's name", r.source)
		case !im.match(&r, given.Type == "group", given.Matches, p):
		case given.Policy == "setDefaultQueue":
			defaults = append([]rule{r}, defaults...) // the last one set wins
		default:
			rules = append(rules, r)
			if given.FallbackResult == "reject" {
				im.note(differs, "a user who has no such queue goes on to the next mapping, where YARN rejects", r.source)
			}
		}
		if r.Queue == events.DefaultQueue && len(defaults) > 0 && given.Policy == "defaultQueue" {
			im.note(differs, "this goes to the queue named default, whatever setDefaultQueue has set", r.source)
		}
	}
	return append(rules, defaults...)
}

// target returns the rule's queue as a legacy rule writes it, or "" if it has none.
func (r jsonRule) target() string {
	switch r.Policy {
	case "custom":
		return strings.ReplaceAll(r.CustomPlacement, "%default", events.DefaultQueue)
	case "defaultQueue", "setDefaultQueue":
		return cmp.Or(r.Value, events.DefaultQueue)
	}
	if target := jsonTargets[r.Policy]; target == "" || r.ParentQueue == "" {
		return target
	}
	return r.ParentQueue + "." + jsonTargets[r.Policy]
}
