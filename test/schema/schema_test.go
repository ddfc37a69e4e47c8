package schema

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/config/configfile"
	"github.com/allot/allot/internal/journal/logfile"
	"github.com/allot/allot/schemas"
	"github.com/allot/allot/test/workload"
)

var update = flag.Bool("update", false, "rewrite the files in schemas/")

func fileOf(name string) string { return "../../schemas/" + name + ".json" }

func TestFilesMatchTheTypes(t *testing.T) {
	for _, name := range Names() {
		want := must(JSON(name))
		if *update {
			if err := os.WriteFile(fileOf(name), want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(must(os.ReadFile(fileOf(name))), want) {
			t.Errorf("the %s schema is stale: run go test ./test/schema -update", name)
		}
		var root node
		if err := json.Unmarshal(want, &root); err != nil {
			t.Fatal(err)
		}
		checkDescribed(t, name, &root)
	}
}

func checkDescribed(t *testing.T, name string, n *node) {
	for key, property := range n.Properties {
		if property.Description == "" {
			t.Errorf("%s.%s has no description", name, key)
		}
	}
	for name, def := range n.Defs {
		checkDescribed(t, name, def)
	}
}

func TestEveryKindHasASchema(t *testing.T) {
	var kinds []any
	for _, fact := range facts {
		kinds = append(kinds, string(fact.Kind()))
	}
	if declared := constants()["Kind"]; len(declared) != len(kinds) || slices.ContainsFunc(declared, func(kind any) bool { return !slices.Contains(kinds, kind) }) {
		t.Errorf("events has the decisions %v, and the schema has %v", declared, kinds)
	}
	for _, kind := range constants()["InputKind"] {
		if !slices.Contains(Names(), kind.(string)) {
			t.Errorf("the input %s has no schema", kind)
		}
	}
	if !slices.Equal(schemas.Names(), Names()) {
		t.Errorf("the program embeds the schemas %v, and should embed %v", schemas.Names(), Names())
	}
}

type validators map[string]*jsonschema.Schema

func compile() validators {
	all := validators{}
	for _, name := range Names() {
		all[name] = jsonschema.NewCompiler().MustCompile(fileOf(name))
	}
	return all
}

func (v validators) check(name string, data []byte) error {
	return v[name].Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(data))))
}

func (v validators) accept(t *testing.T, name string, value any) {
	t.Helper()
	data := must(json.Marshal(value))
	if err := v.check(name, data); err != nil {
		t.Fatalf("%s: %v", data, err)
	}
}

func TestRandomInputsAndTheirDecisions(t *testing.T) {
	t.Parallel()
	v := compile()
	for seed := range uint64(8) {
		a := allocator.New()
		workload.Generate(seed, func(in events.Input) []events.Decision {
			decisions := a.Step(in)
			for _, d := range decisions {
				v.accept(t, decision, d)
			}
			if !slices.ContainsFunc(decisions, func(d events.Decision) bool { return d.Fact.Kind() == events.KindRejected }) {
				v.accept(t, string(in.Kind), in.Body)
			}
			return decisions
		})
	}
}

func TestTheProjectsOwnFiles(t *testing.T) {
	t.Parallel()
	var files []txtar.File
	for _, path := range must(filepath.Glob("../../cmd/allot/testdata/*.txtar")) {
		files = append(files, must(txtar.ParseFile(path)).Files...)
	}
	for _, pattern := range []string{"deploy/package/*.yaml", "examples/*.yaml", "examples/*/*.yaml", "allocator/testdata/rare/*.jsonl"} {
		for _, path := range must(filepath.Glob("../../" + pattern)) {
			files = append(files, txtar.File{Name: path, Data: must(os.ReadFile(path))})
		}
	}
	v, configs, inputs := compile(), 0, 0
	for _, file := range files {
		switch filepath.Ext(file.Name) {
		case ".yaml":
			var config any
			if _, err := configfile.Parse(file.Name, file.Data); err == nil && yaml.Unmarshal(file.Data, &config) == nil && config != nil {
				v.accept(t, "config", config)
				configs++
			}
		case ".jsonl":
			inputs += v.acceptLog(t, file)
		}
	}
	if configs == 0 || inputs == 0 {
		t.Errorf("found %d configs and %d inputs", configs, inputs)
	}
}

// acceptLog validates, as they were written, the JSON inputs that Allot can read.
func (v validators) acceptLog(t *testing.T, file txtar.File) (inputs int) {
	for m, err := range logfile.Parse(file.Name, bytes.NewReader(file.Data)) {
		if err != nil {
			break
		}
		if json.Valid(m.Data) && !refuses(m.Message) {
			v.accept(t, string(m.Decode().Kind), json.RawMessage(m.Data))
			inputs++
		}
	}
	return inputs
}

func refuses(m events.Message) bool {
	_, refused := m.Decode().Body.(*events.Error)
	return refused
}

func TestSchemaAndAllotAgree(t *testing.T) {
	t.Parallel()
	v := compile()
	for line := range strings.Lines(`ok request {"id":"a","resources":{"cpu":"500m","memory":"4 GB"},"max_wait":"1d12h","queue":null}
ok request {"id":"a","resources":{"cpu":1},"count":2.0,"constraints":[{"attribute":"rack","in":"r1"}]}
ok config {"admins":"ann","preemption":{"after":5},"queues":[{"name":2024,"capacity":"3w","max":{"cpu":"50%"}}]}
ok request {"id":"a","resources":{"cpu":1},"indexes":"1, 5,10-20:2","after":[{"request":"b"},{"request":"ann/c","on":"any"}],"not_before":"2027-03-01T09:00:00+01:00"}
ok booking {"id":"demo","nodes":["n1"],"users":["@ml"],"from":1800000000000,"until":"2027-03-01T09:00:00.5Z"}
ok booking {"id":"demo","cancel":true}
ok heartbeat {"unhealthy":{"reason":"ECC errors","gpus":[3]}}
ok config {"half_life":"7d","max_losses":0,"queues":[{"name":"u","max_leaves":50,"template":{"allow":"%user","max_grace":"5m"}}]}
bad request {"id":"a","resources":{"cpu":1},"indexes":"1..5"}
bad request {"id":"a","resources":{"cpu":1},"retries":101}
bad request {"id":"a","resources":{"cpu":1},"not_before":"tomorrow"}
bad request {"id":"a","resources":{"cpu":1},"after":[{"request":"b","on":"ok"}]}
bad request {"id":"a","resources":{"cpu":1},"after":[{"request":"ann/b/0"}]}
bad request {"id":"a","resources":{"cpu":1},"labels":{"run":7}}
bad update {"request":"joe/a","max_running":-1}
bad booking {"id":"demo","nodes":["n1"],"users":["ann"]}
ok command {"argv":["env"],"cwd":"/","env":{"A":"b"}}
bad request {"id":"a"}
bad request {"id":"a b","resources":{"cpu":1}}
bad request {"id":"a","resources":{}}
bad request {"id":"a","resources":{"cpu":-1}}
bad request {"id":"a","resources":{"cpu":"lots"}}
bad request {"id":"a","resources":{"cpu":1},"count":100001}
bad request {"id":"a","resources":{"cpu":1},"estimate":"soon"}
bad request {"id":"a","resources":{"cpu":1},"constraints":[{"attribute":"rack"}]}
bad heartbeat {"resource":{"cpu":1}}
bad complete {"allocation":"joe/a"}
bad update {"request":"joe/a","count":1.5}
bad release {}
bad cancel {"request":"a"}
bad maintenance {"node":"n1","mode":"off"}
bad tick {"mark":"yes"}
bad config {"placement":"tight"}
bad config {"queues":[{"name":"a","capacity":60}]}
bad config {"queues":[{"name":"a","queues":[{"title":"b"}]}]}
bad command {"argv":[]}
bad command {"argv":"ls"}`) {
		words := strings.SplitN(line, " ", 3)
		bad, name, body := words[0] == "bad", words[1], words[2]
		refused := refuses(events.Message{Seq: 1, Subject: strings.Replace("allot.in."+name+".joe", "tick.joe", "tick", 1), Data: []byte(body)})
		if name == "command" {
			_, err := events.ParseCommand(body)
			refused = err != nil
		}
		if err := v.check(name, []byte(body)); refused != bad || (err != nil) != bad {
			t.Errorf("%sAllot refuses it: %v; the schema says: %v", line, refused, err)
		}
	}
}
