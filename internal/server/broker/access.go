package broker

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/conf"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// Access says who may connect to a broker, and what each may do. If it is nil or has no logins, only
// the process's own Unix user and root may connect, and they may do anything.
type Access struct {
	file *server.Options
	// anyUser admits every Unix user when there are no logins.
	anyUser bool
}

// ForAnyUser returns a copy that admits anyone if it has no logins.
func (a *Access) ForAnyUser() *Access {
	if a == nil {
		return &Access{file: &server.Options{}, anyUser: true}
	}
	return &Access{file: a.file, anyUser: true}
}

// NamesUsers reports whether there are logins or client certificates, even if no_auth_user lets guests in without one.
func (a *Access) NamesUsers() bool { return a != nil && (a.hasLogins() || a.Authenticates()) }

func (a *Access) checksPeers() bool { return a == nil || !a.anyUser && !a.NamesUsers() }

// ReadAccess reads a NATS config file of logins and TLS, and refuses one that has anything else.
func ReadAccess(path string) (*Access, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(text, []byte("\ufeff")) {
		return nil, fmt.Errorf("%s:1: NATS cannot read a byte order mark; save the file as UTF-8 without one", path)
	}
	parsed, err := conf.ParseFileWithChecks(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	top := settingsOf(parsed)
	if len(top) == 0 {
		return nil, fmt.Errorf("%s: it is empty, and so would let anyone in; give it authorization or tls", path)
	}
	if err := checkKeys(top); err != nil {
		return nil, err
	}
	file, err := server.ProcessConfigFile(path)
	if err != nil {
		// Most of NATS's errors say where they are.
		if !strings.Contains(err.Error(), path) {
			err = fmt.Errorf("%s: %w", path, err)
		}
		return nil, err
	}
	a := &Access{file: file}
	if err := errors.Join(a.checkLogins(top), checkPermissions(top)); err != nil {
		return nil, err
	}
	return a, nil
}

// Authenticates reports whether every client must have a login, or a certificate from the operator's own authority.
func (a *Access) Authenticates() bool {
	if a == nil {
		return false
	}
	secure := a.file.TLSConfig
	certified := secure != nil && secure.ClientAuth == tls.RequireAndVerifyClientCert && secure.ClientCAs != nil
	return certified || a.hasLogins() && a.file.NoAuthUser == ""
}

func (a *Access) hasLogins() bool {
	return len(a.file.Users)+len(a.file.Nkeys) > 0 || a.file.Username != "" || a.file.Authorization != ""
}

// apply copies only the logins and TLS into o, so that the file cannot change how the logs are stored.
// It returns the login options for Allot's own connections.
func (a *Access) apply(o *server.Options) ([]nats.Option, error) {
	if a == nil {
		return nil, nil
	}
	f := a.file
	o.Users, o.Nkeys, o.NoAuthUser, o.AuthTimeout = f.Users, f.Nkeys, f.NoAuthUser, f.AuthTimeout
	o.Username, o.Password, o.Authorization = f.Username, f.Password, f.Authorization
	o.TLSConfig, o.TLSTimeout, o.TLSMap = f.TLSConfig, f.TLSTimeout, f.TLSMap
	o.TLSPinnedCerts, o.TLSRateLimit = f.TLSPinnedCerts, f.TLSRateLimit
	o.TLSHandshakeFirst, o.TLSHandshakeFirstFallback = f.TLSHandshakeFirst, f.TLSHandshakeFirstFallback
	if !a.hasLogins() {
		return nil, nil
	}
	o.Users, o.Nkeys = slices.Clone(o.Users), slices.Clone(o.Nkeys)
	for i, user := range o.Users {
		o.Users[i] = new(*user)
		o.Users[i].Permissions = withRefusalSubjects(user.Permissions)
	}
	for i, user := range o.Nkeys {
		o.Nkeys[i] = new(*user)
		o.Nkeys[i].Permissions = withRefusalSubjects(user.Permissions)
	}
	return addOwnLogin(o)
}

// addOwnLogin adds an nkey login that never leaves the process. A password would not work with
// verify_and_map, where NATS takes a user's name only from a certificate.
func addOwnLogin(o *server.Options) ([]nats.Option, error) {
	key, err := nkeys.CreateUser()
	if err != nil {
		return nil, err
	}
	public, err := key.PublicKey()
	if err != nil {
		return nil, err
	}
	o.Nkeys = append(o.Nkeys, &server.NkeyUser{Nkey: public})
	return []nats.Option{nats.Nkey(public, key.Sign)}, nil
}
