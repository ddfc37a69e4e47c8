package broker

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestFilesThatCannotWorkAreRefusedWithTheirPlace(t *testing.T) {
	login := func(name, subject string) string {
		return fmt.Sprintf("{user: %s, password: x, permissions: {publish: %q, subscribe: \"_INBOX.n~1.>\"}}\n", name, subject)
	}
	for text, want := range map[string]string{
		"# nothing":                            ": it is empty",
		"\ufeffauthorization {token: x}":       ":1: NATS cannot read a byte order mark",
		"\nauthorization {token: $NOT_SET_X}":  ": variable reference for 'NOT_SET_X' on line 2",
		"authorization {\n tokne: x\n}":        `:2:2: unknown field "tokne"`,
		"\r\nJetStream {sync_interval: 1m}":    `:2: "jetstream" cannot be set here: Allot keeps its logs`,
		"store_dir: x\ntls {a: $store_dir}":    `:1: "store_dir" cannot be set here`,
		"\n\nport: 1":                          `:3: "port" cannot be set here: give the address with --listen`,
		"accounts {A {}}":                      `:1: "accounts" cannot be set here`,
		"http_port: 1":                         `:1: "http_port" cannot be set here: the file takes only`,
		"authorization {\nauth_callout {}}":    ":2: the embedded broker has no auth_callout",
		"authorization {users: []}":            ":1: authorization has no user",
		"authorization {users: [\n{user: a}]}": `:2: the user "a" has no password`,
		"authorization {user: a}":              `:1: the user "a" has no password`,
		"no_auth_user: a":                      `:1: no_auth_user is "a", which is not among`,
		"\ntls {cert_file: nowhere.pem}":       ":2:",
		"authorization {users: [{user: a, password: x,\npermissions: {publish: {allow: []}}}]}": ":2: an empty allow list allows everything",
		"authorization {users: [\n" + login("a", "x") + login("b", "y") + "]}":                  `:3: an earlier login with other permissions also acts as "n.1"`,
	} {
		path := write(t, "nats.conf", text)
		if _, err := ReadAccess(path); err == nil || !strings.Contains(err.Error(), path+want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// certify makes a certificate for loopback and a user. Given no authority, it makes a self-signed one.
func certify(t *testing.T, user string, authority *tls.Certificate) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: user}, DNSNames: []string{user}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), IsCA: authority == nil, BasicConstraintsValid: true,
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	check(t, err)
	leaf, err := x509.ParseCertificate(der)
	check(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, Leaf: leaf, PrivateKey: key}
}

func writePEM(t *testing.T, kind string, der []byte) string {
	return write(t, "file.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
}

func TestLoginsAndTLSKeepStrangersOutAndAllotIn(t *testing.T) {
	authority := certify(t, "authority", nil)
	own := certify(t, "broker", &authority)
	key, err := x509.MarshalPKCS8PrivateKey(own.PrivateKey)
	check(t, err)
	caFile := writePEM(t, "CERTIFICATE", authority.Leaf.Raw)
	files := fmt.Sprintf("cert_file: %q, key_file: %q, ca_file: %q", writePEM(t, "CERTIFICATE", own.Leaf.Raw), writePEM(t, "PRIVATE KEY", key), caFile)
	holding := func(c tls.Certificate) nats.Option {
		return nats.Secure(&tls.Config{Certificates: []tls.Certificate{c}})
	}
	type options = []nats.Option
	trust, password := nats.RootCAs(caFile), nats.UserInfo("joe", "secret")
	joe, ann, forged := holding(certify(t, "joe", &authority)), holding(certify(t, "ann", &authority)), holding(certify(t, "joe", nil))
	const users = "authorization {users: [{user: joe, password: secret}]}\n"

	for name, c := range map[string]struct {
		file          string
		authenticates bool
		in            options
		out           []options
	}{
		"token":    {"authorization {token: secret}", true, options{nats.Token("secret")}, []options{{}, {nats.Token("wrong")}}},
		"one user": {"authorization {user: joe, password: secret}", true, options{password}, []options{{}, {nats.UserInfo("joe", "")}}},
		"a variable named as a setting": {
			"sync_interval: secret\r\nauthorization {token: $sync_interval}\r\n", true, options{nats.Token("secret")}, []options{{}},
		},
		"narrow defaults": {
			`authorization {default_permissions: {publish: {deny: ">"}}, users: [{user: joe, password: secret}]}`, true, options{password}, []options{{}},
		},
		"TLS alone":         {"tls {" + files + "}", false, options{trust}, []options{{}}},
		"TLS and passwords": {users + "tls {" + files + "}", true, options{trust, password}, []options{{trust}, {password}}},
		"TLS first":         {users + "tls {handshake_first: true, " + files + "}", true, options{trust, password, nats.TLSHandshakeFirst()}, []options{{trust, nats.TLSHandshakeFirst()}}},
		"certificates":      {"tls {verify: true, " + files + "}", true, options{ann, trust}, []options{{trust}, {forged, trust}}},
		"mapped certificates": {
			"authorization {users: [{user: joe}]}\ntls {verify_and_map: true, " + files + "}", true, options{joe, trust}, []options{{trust}, {ann, trust}, {forged, trust}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			access, err := ReadAccess(write(t, "nats.conf", c.file))
			check(t, err)
			if access.Authenticates() != c.authenticates {
				t.Errorf("Authenticates is %v", !c.authenticates)
			}
			b, err := Start(access, t.TempDir(), "127.0.0.1:0", quiet)
			check(t, err)
			defer b.Close()
			wantOwnConnectionWorks(t, b)
			conn, err := nats.Connect(b.URL(), c.in...)
			check(t, err)
			conn.Close()
			for i, stranger := range c.out {
				if conn, err := nats.Connect(b.URL(), stranger...); err == nil {
					conn.Close()
					t.Errorf("stranger %d got in", i)
				}
			}
		})
	}
}

func wantOwnConnectionWorks(t *testing.T, b *Broker) {
	conn, err := b.Connect()
	check(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	check(t, err)
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "S"})
	check(t, err)
	if !b.server.JetStreamConfig().SyncAlways {
		t.Error("writes are not synced")
	}
}
