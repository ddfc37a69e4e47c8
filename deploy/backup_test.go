package deploy

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/allot/allot/events"
)

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	need(t, "nats", "jq")
	dir := t.TempDir()
	atStart := write(t, filepath.Join(dir, "start.yaml"), "queues: [{name: default}]")
	applied := write(t, filepath.Join(dir, "applied.yaml"), "queues: [{name: default}, {name: added}]")
	whole, trimmed := filepath.Join(dir, "whole"), filepath.Join(dir, "trimmed")

	old := startCluster(t, filepath.Join(dir, "old"), "--config", atStart, "--retain", "8s")
	old.run(t, allot, "config", "apply", applied)
	old.run(t, "./backup.sh", whole)
	stopNode, stopLoad := old.runNode(t), old.runLoad(t)
	decisions := old.stream(t, "ALLOT_OUT")
	eventually(t, "the logs are trimmed", func() bool {
		info, err := decisions.Info(t.Context())
		return err == nil && info.State.FirstSeq > 1
	})
	report := strings.Fields(old.run(t, allot, "audit"))
	old.run(t, "./backup.sh", trimmed)
	old.refuse(t, "already have", "./restore.sh", whole)
	stopLoad()
	stopNode()
	old.stop()

	empty := startCluster(t, filepath.Join(dir, "new"), "--brokers-only")
	empty.run(t, "./restore.sh", trimmed)
	empty.stop()

	restored := startCluster(t, empty.dir, "--config", atStart)
	restored.run(t, allot, "audit", "--expect", report[len(report)-1])
	if config := restored.run(t, allot, "config", "show"); !strings.Contains(config, "added") {
		t.Errorf("serve --config undid the config that was applied:\n%s", config)
	}
	restored.runNode(t)
	restored.complete(t, "after")
	restored.run(t, allot, "audit")
	restored.checkReplicas(t)
	t.Run("a backup that cannot be restored is refused", restored.checkRefusals)
}

// runLoad submits one request after another.
func (c *cluster) runLoad(t *testing.T) (stop func()) {
	ann, resources := c.connect(t, "ann"), cpus(t, "1")
	return background(t, func(ctx context.Context) (err error) {
		for i := 0; err == nil; i++ {
			_, err = ann.Submit(ctx, events.Request{ID: fmt.Sprint("job", i), Resources: resources})
		}
		return err
	})
}

func (c *cluster) stream(t *testing.T, name string) jetstream.Stream {
	stream, err := c.jetStream(t).Stream(t.Context(), name)
	check(t, err)
	return stream
}

// checkRefusals trims the inputs past every checkpoint, as happens when trimming outruns a backup.
func (c *cluster) checkRefusals(t *testing.T) {
	check(t, c.stream(t, "ALLOT_IN").Purge(t.Context(), jetstream.WithPurgeKeep(1)))
	dir := filepath.Join(t.TempDir(), "backup")
	c.refuse(t, "cannot be restored", "./backup.sh", dir)
	c.refuse(t, "not a finished backup", "./restore.sh", dir)
}
