package clienttest

import (
	"encoding/json"
	"fmt"
	"sync"
	"testing"

	"github.com/allot/allot/events"
)

func TestEditsOfTheConfigAtOnceAllCount(t *testing.T) {
	t.Parallel()
	const editors = 20
	c := start(t, nil)
	var running sync.WaitGroup
	for i := range editors {
		admin := c.connect(fmt.Sprint("admin", i))
		running.Go(func() {
			_, err := admin.EditConfig(c.ctx, func(config *events.Config) (*events.Config, error) {
				config.Queues = append(config.Queues, events.Queue{Name: fmt.Sprint("q", i), Allow: &[]string{}})
				return config, nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	config, err := c.connect("joe").Config(c.ctx)
	check(t, err)
	if len(config.Queues) != 1+editors || config.Replaces != "" {
		t.Errorf("got %+v", config)
	}
}

func TestAnEditUndoesNoConfigThatIsAppliedMeanwhile(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	admin := c.connect("admin")
	_, err := admin.EditConfig(c.ctx, func(config *events.Config) (*events.Config, error) {
		_, err := admin.Configure(c.ctx, &events.Config{Placement: events.PlacementPack})
		config.Admins = []string{"ann"}
		return config, err
	})
	check(t, err)
	config, err := admin.Config(c.ctx)
	check(t, err)
	if config.Placement != events.PlacementPack || len(config.Admins) != 1 {
		t.Errorf("got %+v", config)
	}
	_, err = admin.Configure(c.ctx, &events.Config{Replaces: "another"})
	wantCode(t, err, events.CodeStale)
}

func TestAConfigWithKeysOfALaterReleaseIsNotSentBack(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	var reply events.ConfigReply
	check(t, json.Unmarshal([]byte(`{"config": {"queues": [{"name": "a", "later": 1, "priority": 2}]}}`), &reply))
	config, found := reply.Config.WithQueue("root.a", func(q *events.Queue) { q.Priority++ })
	if !found || config.Queues[0].Priority != 3 {
		t.Fatalf("got %+v", config)
	}
	_, err := c.connect("admin").Configure(c.ctx, config)
	wantCode(t, err, events.CodeUnsupported)
}
