package broker_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/internal/server/broker"
)

func TestARefusalReachesAUserWithFewPermissions(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "nats.conf")
	check(os.WriteFile(path, []byte(`authorization { users: [
		{user: joe, password: secret, permissions: {publish: ["in.>"], subscribe: {deny: ["in.>"]}}}
	]}`), 0o600))
	access, err := broker.ReadAccess(path)
	check(err)
	b, err := broker.Start(access, t.TempDir(), "127.0.0.1:0", slog.New(slog.DiscardHandler))
	check(err)
	defer b.Close()

	wantReplies := func(replies map[string]string) {
		t.Helper()
		own, err := b.Connect()
		check(err)
		defer own.Close()
		_, err = own.Subscribe("in.>", func(msg *nats.Msg) { _ = msg.Respond([]byte("yes")) })
		check(err)
		check(own.Flush())
		joe, err := nats.Connect(b.URL(), nats.UserInfo("joe", "secret"))
		check(err)
		defer joe.Close()
		overheard, err := joe.SubscribeSync("*.*.in.>")
		check(err)
		for subject, want := range replies {
			reply, err := joe.Request(subject, nil, 10*time.Second)
			check(err)
			if string(reply.Data) != want {
				t.Errorf("%s was answered %q, want %q", subject, reply.Data, want)
			}
		}
		if count, _, _ := overheard.Pending(); count > 0 {
			t.Error("a user can read what is refused, and could not have read it otherwise")
		}
	}
	check(b.Refuse(broker.Refusal{Subjects: "in.>", Except: []string{"in.tick"}, Reply: []byte("no")}))
	wantReplies(map[string]string{"in.request.joe": "no", "in.tick": "yes"})
	check(b.Restart())
	wantReplies(map[string]string{"in.request.joe": "no", "in.tick": "yes"})
	check(b.Refuse())
	wantReplies(map[string]string{"in.request.joe": "yes", "in.tick": "yes"})
}
