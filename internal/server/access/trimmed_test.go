package access_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/audit"
	"github.com/allot/allot/internal/journal"
	"github.com/allot/allot/internal/journal/archive"
	"github.com/allot/allot/internal/journal/retention"
)

// audit audits the streams, and an export of them. Nothing that the reader needs may be denied.
func (c cluster) audit(name string) error {
	conn := c.conn(name)
	logs, err := journal.Open(c.ctx, conn, "lab", "")
	if err != nil {
		return err
	}
	conn.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.Errorf("%s: %v", name, err) })
	streams, err := audit.Streams(c.ctx, logs)
	check(c.T, err)
	live, err := audit.Run(c.ctx, streams, nil)
	check(c.T, err)
	dir := c.TempDir()
	_, _, err = archive.Export(c.ctx, dir, logs)
	check(c.T, err)
	inputs, decisions, err := archive.Files(dir)
	check(c.T, err)
	_, err = audit.Run(c.ctx, audit.Files(inputs, decisions), &live.Head)
	return err
}

func TestOnlyAdminsAndAuditorsReadTheLogs(t *testing.T) {
	c := serve(t)
	c.runSecret()()
	check(t, c.audit("root"))
	check(t, c.audit("eye"))
	if err := c.audit(owner); errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, nats.ErrPermissionViolation) {
		t.Errorf("a user, who may not read the logs: %v", err)
	}
}

func TestAdminsAndAuditorsReadATrimmedLog(t *testing.T) {
	c := serveWith(t, retention.Policy{Age: events.Duration(time.Second)})
	// A checkpoint of several megabytes has many chunks.
	user := c.client(owner)
	for i := range 30 {
		_, err := user.Submit(c.ctx, events.Request{ID: fmt.Sprint("r", i), Resources: oneCPU, Payload: strings.Repeat(fmt.Sprintf("%04d", i), 50<<10)})
		check(t, err)
	}
	now, err := user.Now(c.ctx)
	check(t, err)
	logs, err := journal.Open(c.ctx, c.conn("root"), "lab", "")
	check(t, err)
	// Wait until the whole log is trimmed, so that no trim runs during the audit.
	for polls := time.Tick(50 * time.Millisecond); ; <-polls {
		extents, err := logs.Extents(c.ctx)
		check(t, err)
		if extents.Inputs.First == extents.Inputs.Last && extents.Decisions.First >= now.N {
			break
		}
	}
	check(t, c.audit("root"))
	check(t, c.audit("eye"))
}
