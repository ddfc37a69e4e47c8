package access_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/journal/retention"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/server/access"
	"github.com/allot/allot/internal/server/broker"
)

const (
	owner   = "jane.doe"
	payload = "only-for-jane-and-her-node"
)

// The user jane is there because her name is a prefix of the owner's.
var roles = map[string]access.Role{
	owner: access.User, "jane": access.User, "n1.rack": access.Node, "n2": access.Node, "board": access.Watcher, "root": access.Admin,
	"eye": access.Auditor,
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type cluster struct {
	*testing.T
	*server.Server
	ctx context.Context
}

// serve runs the cluster "lab" with the printed permissions.
func serve(t *testing.T) cluster { return serveWith(t, retention.Policy{}) }

func serveWith(t *testing.T, retain retention.Policy) cluster {
	t.Parallel()
	file := "authorization {users: [\n"
	for name, role := range roles {
		permissions, err := access.For("lab", "", role, name)
		check(t, err)
		file += permissions.Entry(name, "password of "+name)
	}
	path := filepath.Join(t.TempDir(), "nats.conf")
	check(t, os.WriteFile(path, []byte(file+"]}"), 0o600))
	logins, err := broker.ReadAccess(path)
	check(t, err)
	s, err := server.Start(t.Context(), server.Options{
		Cluster: "lab", DataDir: t.TempDir(), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Access: logins, Retain: retain,
	})
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(stop)
	return cluster{t, s, ctx}
}

// client fails the test if it is ever denied anything.
func (c cluster) client(name string) *client.Client {
	logged, err := client.Connect(client.Options{Name: name, Server: c.ClientURL(), Cluster: "lab", NATS: []nats.Option{
		nats.UserInfo(name, "password of "+name),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.Errorf("%s: %v", name, err) }),
	}})
	check(c.T, err)
	c.Cleanup(logged.Close)
	return logged
}

func (c cluster) conn(name string) *nats.Conn {
	conn, err := nats.Connect(c.ClientURL(), nats.UserInfo(name, "password of "+name), nats.CustomInboxPrefix(events.InboxPrefix(name)),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	check(c.T, err)
	c.Cleanup(conn.Close)
	return conn
}

// wantDenied runs an action on a new connection, and expects a permission violation. That arrives before the answer to the flush.
func (c cluster) wantDenied(name, subject string, act func(*nats.Conn) error) {
	conn := c.conn(name)
	defer conn.Close()
	check(c.T, errors.Join(act(conn), conn.Flush()))
	if err := conn.LastError(); !errors.Is(err, nats.ErrPermissionViolation) {
		c.Errorf("%s on %s: got %v, want it denied", name, subject, err)
	}
}

var oneCPU = events.Resources{"cpu": events.Unit}

// runSecret runs a request with the owner's payload on n1.rack, until finish is called.
func (c cluster) runSecret() (finish func()) {
	node, user := c.client("n1.rack"), c.client(owner)
	ctx, stop := context.WithCancel(c.ctx)
	received, done, stopped := make(chan string, 1), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		_ = node.RunNode(ctx, client.Node{Resources: oneCPU, Run: func(ctx context.Context, a events.Allocated) int {
			received <- a.Payload
			select {
			case <-done:
			case <-ctx.Done():
			}
			return 0
		}})
	}()
	c.Cleanup(func() { stop(); <-stopped })
	_, err := user.Submit(c.ctx, events.Request{ID: "a", Resources: oneCPU, Payload: payload})
	check(c.T, err)
	select {
	case got := <-received:
		if got != payload {
			c.Errorf("the node got the payload %q", got)
		}
	case <-stopped:
		c.Fatal("the node ran nothing")
	}
	return func() {
		close(done)
		if outcome, err := user.Wait(c.ctx, owner+"/a"); outcome != events.OutcomeCompleted {
			c.Errorf("got %q (%v), want completed", outcome, err)
		}
	}
}

func TestForbiddenSubjectsAreDenied(t *testing.T) {
	c := serve(t)
	for name, role := range roles {
		publish := []string{
			"lab.in.tick", "lab.commit.cluster", "lab.out.allocation.jane.n2", "allot.in.request." + name, "_INBOX.jane~doe.x", "$SRV.PING",
			"$JS.API.STREAM.DELETE.LAB_IN", "$JS.API.STREAM.PURGE.LAB_OUT", "$JS.API.STREAM.UPDATE.LAB_IN", "$JS.API.STREAM.MSG.DELETE.LAB_IN",
			"$JS.API.STREAM.CREATE.COPY", "$KV.LAB_SERVE.config", "$KV.LAB_LEASE.lease", "$O.LAB_CHECKPOINTS.M.x", "$O.LAB_CHECKPOINTS.C.x",
			"$JS.API.STREAM.PURGE.OBJ_LAB_CHECKPOINTS",
		}
		readsLogs := role == access.Admin || role == access.Auditor
		subscribe := []string{">", "_INBOX.>", "_INBOX.*.>", "lab.in.>", "lab.do.>", "lab.api.>", "lab.commit.>"}
		for other := range roles {
			if other == name {
				continue
			}
			publish = append(publish, "lab.api.decisions."+other, "lab.api.node."+other, "lab.in.request."+other, "lab.in.cancel."+other,
				"lab.in.heartbeat."+other, "lab.in.complete."+other, "lab.in.config."+other, "lab.oversee.n2."+other, "lab.in.admin_cancel."+other)
			subscribe = append(subscribe, events.InboxPrefix(other)+".>")
			if token := events.Token(other); !readsLogs {
				subscribe = append(subscribe, "lab.out.request."+token, "lab.out.allocation."+token+".*", "lab.out.allocation.*."+token, "lab.out.*."+token+".>")
			}
		}
		if role != access.Admin {
			publish = append(publish, "lab.in.config."+name, "lab.in.maintenance."+name, "lab.in.booking."+name, "lab.oversee.n2."+name,
				"lab.in.admin_cancel."+name)
			// Each of these would deliver a stored message to a subject of the caller's choice.
			publish = append(publish, "$JS.API.DIRECT.GET.LAB_OUT", "$JS.API.DIRECT.GET.OBJ_LAB_CHECKPOINTS", "$JS.API.DIRECT.GET.OBJ_LAB_CHECKPOINTS.x",
				"$JS.API.CONSUMER.CREATE.LAB_IN.c", "$JS.API.CONSUMER.CREATE.LAB_OUT", "$JS.API.CONSUMER.DURABLE.CREATE.LAB_OUT.c",
				"$JS.API.CONSUMER.MSG.NEXT.LAB_IN.c", "$JS.API.CONSUMER.DELETE.LAB_IN.c", "$JS.API.STREAM.SNAPSHOT.LAB_IN")
		}
		if !readsLogs {
			publish = append(publish, "$JS.API.STREAM.MSG.GET.LAB_IN", "$JS.API.STREAM.MSG.GET.OBJ_LAB_CHECKPOINTS")
			subscribe = append(subscribe, "lab.out.>", "lab.out.*.*", "lab.out.request.*", "lab.out.allocation.>", "lab.out.allocation.*.*")
		}
		if role != access.Node {
			publish = append(publish, "lab.in.heartbeat."+name, "lab.in.complete."+name)
		}
		if role != access.User && role != access.Admin {
			publish = append(publish, "lab.in.request."+name, "lab.in.update."+name, "lab.in.release."+name, "lab.in.cancel."+name)
		}
		for _, subject := range publish {
			for _, subject := range slices.Compact([]string{subject, strings.Replace(subject, ".in.", ".do.", 1)}) {
				c.wantDenied(name, subject, func(conn *nats.Conn) error { return conn.Publish(subject, []byte("{}")) })
			}
		}
		for _, subject := range subscribe {
			c.wantDenied(name, subject, func(conn *nats.Conn) error {
				_, err := conn.SubscribeSync(subject)
				return err
			})
		}
	}
}

func TestOnlyTheOwnerAndTheNodeSeeAPayload(t *testing.T) {
	c := serve(t)
	finish := c.runSecret()
	questions := map[string]string{"decisions": `{}`, "node": `{"node": "n1.rack"}`, "request": `{"request": "jane.doe/a"}`, "allocations": `{}`}
	for name, role := range roles {
		conn := c.conn(name)
		for query, parameters := range questions {
			if role == access.Node && (query == "request" || query == "allocations") {
				continue
			}
			reply, err := conn.RequestWithContext(c.ctx, "lab.api."+query+"."+name, []byte(parameters))
			check(t, err)
			text := string(reply.Data)
			if !strings.Contains(text, "jane.doe/a/0") || strings.Contains(text, payload) != (query != "allocations" && (name == owner || name == "n1.rack")) {
				t.Errorf("%s asks %s, and gets %s", name, query, text)
			}
		}
	}
	for _, query := range []string{"decisions", "node?node=n1.rack", "request?request=jane.doe/a", "history?request=jane.doe/a", "allocations"} {
		if _, text := c.http(http.MethodGet, query); !strings.Contains(text, "jane.doe/a/0") || strings.Contains(text, payload) {
			t.Errorf("GET %s gives %s", query, text)
		}
	}
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
		if status, _ := c.http(method, "config"); status != http.StatusMethodNotAllowed {
			t.Errorf("%s gives %d", method, status)
		}
	}
	finish()
}

func (c cluster) http(method, query string) (status int, body string) {
	request, err := http.NewRequestWithContext(c.ctx, method, c.HTTPURL()+"/api/v1/"+query, nil)
	check(c.T, err)
	response, err := http.DefaultClient.Do(request)
	check(c.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(c.T, err)
	return response.StatusCode, string(text)
}

// Permissions do not cover the subject that a reply goes to, so the broker's ack can land in either log.
func TestAReplySubjectChangesNothing(t *testing.T) {
	c := serve(t)
	finish := c.runSecret()
	admin, conn, auditor := c.client("root"), c.conn("jane"), c.conn("eye")
	before, err := admin.Now(c.ctx)
	check(t, err)
	inputs := []string{"lab.in.tick", "lab.in.config.root", "lab.in.cancel." + owner, "lab.in.heartbeat.n2"}
	for _, reply := range append([]string{"lab.commit.cluster"}, inputs...) {
		check(t, conn.PublishRequest("lab.api.config.jane", reply, nil))
		check(t, conn.PublishRequest("lab.in.cancel.jane", reply, []byte(`{"request": "jane.doe/a"}`)))
		check(t, auditor.PublishRequest("$JS.API.STREAM.MSG.GET.LAB_IN", reply, []byte(`{"last_by_subj": "lab.in.request.jane.doe"}`)))
	}
	// Each cancel is rejected, and so is each ack that became an input. So is each stored request, since a get's reply wraps it.
	left := 1 + 3*len(inputs)
	for d, err := range admin.Follow(c.ctx, "", before.N) {
		check(t, err)
		if d.Fact.Kind() != events.KindRejected {
			text, _ := json.Marshal(d)
			t.Errorf("it led to %s", text)
		}
		left--
		if left == 0 {
			break
		}
	}
	finish()
}
