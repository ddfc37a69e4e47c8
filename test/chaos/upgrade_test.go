//go:build unix

package chaos

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/allot/allot/events"
	"github.com/allot/allot/test/releasetest"
)

// Of three released servers, one is upgraded and takes over, one is upgraded after it, and one is forgotten.
func TestARollingUpgradeLosesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts six servers")
	}
	t.Parallel()
	released, c := releasetest.Program(t), startNATS(t)
	for _, name := range []string{"allot-a", "allot-b", "allot-c"} {
		c.startServer(released, name)
	}
	first, second, forgotten := c.servers[0], c.servers[1], c.servers[2]
	defer c.recordDiagnostics()
	l := startLoad(c)
	l.awaitService()
	report := strings.Fields(string(c.run(released, "audit")))
	moment, err := l.connect("watcher").Now(t.Context())
	check(t, err)
	before := c.viewsAt(moment.Seq)

	c.upgrade(second)
	forgotten.pause() // so that the lease goes to the upgraded one
	c.upgrade(first)
	l.awaitService()
	forgotten.stoppedByTest = true
	forgotten.resume()
	c.await("the released standby has stopped", func(context.Context) bool { return forgotten.hasExited() })
	if forgotten.cmd.ProcessState.Success() || !forgotten.logged("it takes a later release to read this log") {
		t.Errorf("the released standby ended with %s", forgotten.cmd.ProcessState)
	}
	l.awaitService()
	l.users.stop()
	l.loseDoomedNode()
	l.drain()

	if after := c.viewsAt(moment.Seq); !bytes.Equal(after, before) {
		t.Errorf("the views of input %d were\n%s\nand are\n%s", moment.Seq, before, after)
	}
	// The audit fails if a decision of the old rules follows one of the new.
	t.Logf("%s", c.allot("audit", "--expect", report[len(report)-1]))
	log := c.wholeLog(t.TempDir())
	if !slices.ContainsFunc(log, func(d events.Decision) bool { return d.Fact.Kind() == events.KindUpgraded }) {
		t.Error("the log has no upgrade")
	}
	l.checkAnswers(log)
	l.checkHeard(log)
	l.checkRuns(log)
	checkNoDoubleGrants(t, log)
	checkLosses(t, log)
}

func TestAReleasedStandbyStopsAtANewLog(t *testing.T) {
	t.Parallel()
	released, c := releasetest.Program(t), startNATS(t)
	c.startServer(filepath.Join(c.dir, "allot"), "allot-a")
	old := newProcess(t, c.dir, "allot-b")
	old.args = []string{released, "serve", "--server", c.urls, "--name", old.name, "--data", old.dir, "--http", "127.0.0.1:0"}
	old.start()
	c.await("the released standby has stopped", func(context.Context) bool { return old.hasExited() })
	if !old.logged("it takes a later release to read this log") {
		t.Errorf("it ended with %s", old.cmd.ProcessState)
	}
	// A minute after the first input, the log would have been opened anyway.
	if log := c.wholeLog(t.TempDir()); log[len(log)-1].Time-log[0].Time >= 60_000 {
		t.Errorf("the log is %v", log)
	}
}

func (c *cluster) upgrade(p *process) {
	p.end(syscall.SIGTERM)
	p.args[0] = filepath.Join(c.dir, "allot")
	p.start()
	c.awaitHealth()
}

func (c *cluster) viewsAt(seq uint64) (views []byte) {
	for _, view := range []string{"queues", "nodes", "requests", "usage"} {
		views = append(views, c.allot(view, "--json", "--at", fmt.Sprint(seq))...)
	}
	return views
}
