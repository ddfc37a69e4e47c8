package deploy

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

func TestLocalCluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, filepath.Join(t.TempDir(), "a folder"), "--retain", "30d,1GiB")
	stopNode := c.runNode(t)
	c.complete(t, "first")

	t.Run("every write is synced", c.checkSyncing)
	t.Run("streams have three replicas", c.checkReplicas)
	t.Run("only a login gets in", c.checkLogins)
	t.Run("alerts and dashboard use metrics that exist", c.checkMetrics)
	stopNode()
	t.Run("a hung server is dropped", c.checkPings)
	t.Run("the script stops what it started", c.checkStopping)
}

func (c *cluster) checkSyncing(t *testing.T) {
	for _, port := range c.monitorPorts {
		var info server.JSInfo
		check(t, json.Unmarshal(get(t, port, "/jsz"), &info))
		if !info.Config.SyncAlways {
			t.Errorf("the server monitored on %s has %+v", port, info.Config)
		}
	}
}

func (c *cluster) checkLogins(t *testing.T) {
	for _, url := range strings.Split(c.url, ",") {
		for _, login := range []nats.Option{nats.Name("no login"), nats.UserInfo("serve", ""), nats.UserInfo("system", c.password)} {
			conn, err := nats.Connect(url, login)
			conn.Close()
			if !errors.Is(err, nats.ErrAuthorization) {
				t.Errorf("%s: want a refusal, got %v", url, err)
			}
		}
	}
}

func (c *cluster) process(t *testing.T, name string) *os.Process {
	pid, err := strconv.Atoi(strings.TrimSpace(read(t, filepath.Join(c.dir, name+".pid"))))
	check(t, err)
	process, err := os.FindProcess(pid)
	check(t, err)
	return process
}

// checkPings checks that a broker soon drops a silent client. With NATS's default pings, that takes six minutes.
func (c *cluster) checkPings(t *testing.T) {
	check(t, c.process(t, "allot2").Signal(syscall.SIGSTOP))
	eventually(t, "a broker drops the paused server", func() (dropped bool) {
		for _, port := range c.monitorPorts {
			dropped = dropped || strings.Contains(string(get(t, port, "/connz?state=closed")), server.StaleConnection.String())
		}
		return dropped
	})
}

func (c *cluster) checkStopping(t *testing.T) {
	var processes []*os.Process
	for _, name := range []string{"n1", "n2", "n3", "allot1", "allot2"} {
		processes = append(processes, c.process(t, name))
	}
	c.stop()
	for _, process := range processes {
		if process.Signal(syscall.Signal(0)) == nil {
			t.Errorf("process %d still runs", process.Pid)
		}
	}
}
