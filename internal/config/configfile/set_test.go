package configfile_test

import (
	"strings"
	"testing"

	"github.com/allot/allot/internal/config/configfile"
)

func TestSetFindsItsQueue(t *testing.T) {
	t.Parallel()
	file, err := configfile.Parse("c.yaml", []byte("queues: [{name: a, queues: [{name: etl}, {name: dev}]}, {name: b, queues: [{name: dev}]}]"))
	if err != nil {
		t.Fatal(err)
	}
	for _, queue := range []string{"root.a.etl", "a.etl", "etl"} {
		config, err := configfile.Set(file.Config, queue+".max_running_apps=3")
		if err != nil {
			t.Fatal(err)
		}
		if got := config.Queues[0].Queues[0].MaxRunningApps; got == nil || *got != 3 {
			t.Errorf("by the name %s, the key was not set", queue)
		}
	}
	for setting, want := range map[string]string{"dev.max=1%": "2 leaves", "web.max=1%": "no queue", "etl.name=x": "name cannot be set"} {
		if _, err := configfile.Set(file.Config, setting); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, which does not say %q", setting, err, want)
		}
	}
}

func TestSetTellsPreemptionFromAQueueOfThatName(t *testing.T) {
	t.Parallel()
	file, err := configfile.Parse("c.yaml", []byte("preemption: {grace: 1m}\nqueues: [{name: preemption}]"))
	if err != nil {
		t.Fatal(err)
	}
	config := file.Config
	for _, setting := range []string{"preemption.enabled=true", "preemption.max_running_apps=3"} {
		config, err = configfile.Set(config, setting)
		if err != nil {
			t.Fatal(err)
		}
	}
	if p := config.Preemption; !p.Enabled || p.Grace.String() != "1m" || config.Queues[0].MaxRunningApps == nil || file.Config.Preemption.Enabled {
		t.Errorf("got %+v and %+v, from %+v", p, config.Queues[0], file.Config.Preemption)
	}
	if _, err := configfile.Set(config, "preemption.grace=soon"); err == nil || !strings.Contains(err.Error(), "preemption.grace") {
		t.Errorf("a bad duration gives %v", err)
	}
}

func TestSetReachesTheKeysOfTheClusterAndOfTemplates(t *testing.T) {
	t.Parallel()
	file, err := configfile.Parse("c.yaml", []byte("max_losses: 5\nqueues: [{name: people, template: {}}]"))
	if err != nil {
		t.Fatal(err)
	}
	config := file.Config
	for _, setting := range []string{"root.half_life=1d", "Half-Life=7d", "max_losses=", "people.max_leaves=50", `people.ann.allow=["%user"]`, "people.ann.max_grace=5m"} {
		config, err = configfile.Set(config, setting)
		if err != nil {
			t.Fatal(err)
		}
	}
	const want = "half_life: 168h\nqueues:\n  - name: people\n    template:\n      allow: ['%user']\n      max_grace: 5m\n    max_leaves: 50\n"
	if got, err := configfile.Format(config); err != nil || string(got) != want {
		t.Errorf("got %v and\n%s", err, got)
	}
	for setting, want := range map[string]string{"half_life=1ms": "half_life: 1ms is less", "people.ann.allow=[%user]": "put quotes", "queues=[]": "not of the form"} {
		if _, err := configfile.Set(config, setting); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, which does not say %q", setting, err, want)
		}
	}
}
