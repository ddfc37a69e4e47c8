package broker

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nkeys"

	"github.com/allot/allot/internal/server/access"
)

func TestOnlyNarrowLoginsProveSenders(t *testing.T) {
	var roles string
	for name, role := range map[string]access.Role{"jo.e": access.User, "n1": access.Node, "board": access.Watcher, "eye": access.Auditor, "boss": access.Admin} {
		permissions, err := access.For("lab", "", role, name)
		check(t, err)
		roles += permissions.Entry(name, "x")
	}
	pair, err := nkeys.CreateUser()
	check(t, err)
	key, err := pair.PublicKey()
	check(t, err)
	with := func(entry string) string { return "authorization {users: [\n" + roles + entry + "\n]}\n" }
	ann := func(permissions string) string {
		return with("{user: ann, password: x, permissions: {" + permissions + "}}")
	}
	keyed := func(subjects string) string {
		return with(fmt.Sprintf("{nkey: %s, permissions: {publish: [%s]}}", key, subjects))
	}
	for text, want := range map[string]string{
		with(""):                                           "",
		with("") + "no_auth_user: board":                   "",
		ann(`publish: {deny: ">"}`):                        "",
		ann(`publish: "other.>"`):                          "",
		ann(`publish: ["lab.in.*.ann", "*.output.*.ann"]`): "",
		ann(`publish: {allow: "lab.in.>", deny: "lab.in.request.>"}`):                          "",
		keyed(`"lab.in.request.ann", "lab.output.*.ann"`):                                      "",
		"authorization {token: x}":                                                             "one token",
		"authorization {user: all, password: x}":                                               `shares the login "all"`,
		with("") + `no_auth_user: "jo.e"`:                                                      `"jo.e" is the no_auth_user`,
		with("{user: ann, password: x}"):                                                       `"ann" may publish on any subject`,
		ann(`subscribe: "x"`):                                                                  `"ann" may publish on any subject`,
		ann(`publish: "lab.in.request.bob"`):                                                   `"ann" may publish on lab.in.request.bob`,
		ann(`publish: "lab.do.request.bob"`):                                                   "another name",
		ann(`publish: "lab.in.request.ann.*"`):                                                 "another name",
		ann(`publish: "lab.>"`):                                                                "another name",
		ann(`publish: "*.*.*.*"`):                                                              "another name",
		ann(`publish: "lab.output.n1.bob"`):                                                    "another name",
		ann(`publish: {deny: "lab.in.request.bob"}`):                                           "another name",
		ann(`publish: {allow: "lab.in.>", deny: "lab.in.request.*"}`):                          "another name",
		ann(`publish: "x", allow_responses: true`):                                             "allow_responses",
		ann(`publish: "$JS.API.>"`):                                                            "forge",
		ann(`publish: "lab.commit.cluster"`):                                                   "forge",
		keyed(`"lab.in.request.ann", "lab.in.request.bob"`):                                    "another name",
		`authorization {default_permissions: {publish: ">"}, users: [{user: a, password: x}]}`: "another name",
	} {
		logins, err := ReadAccess(write(t, "nats.conf", text))
		check(t, err)
		if err := logins.ProvesSenders("lab"); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", strings.Replace(text, roles, "", 1), err, want)
		}
	}
	if (*Access)(nil).ProvesSenders("lab") == nil {
		t.Error("a broker with no logins proves its senders")
	}
}
