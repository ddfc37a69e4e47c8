package broker

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/nats-io/nats-server/v2/conf"
	"github.com/nats-io/nats-server/v2/server"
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

// Path returns the file that it was read from, or "" if there was none.
func (a *Access) Path() string {
	if a == nil {
		return ""
	}
	return a.file.ConfigFile
}

// NamesUsers reports whether there are logins or client certificates, even if no_auth_user lets guests in without one.
func (a *Access) NamesUsers() bool { return a.hasLogins() || a.Authenticates() }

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
	return a != nil && (len(a.file.Users)+len(a.file.Nkeys) > 0 || a.file.Username != "" || a.file.Authorization != "")
}

// apply copies only the logins and TLS into o, so that the file cannot change how the logs are stored.
// If there are logins, it adds Allot's own.
func (a *Access) apply(o *server.Options, own ownLogin) {
	if a == nil {
		return
	}
	f := a.file
	o.Users, o.Nkeys, o.NoAuthUser, o.AuthTimeout, o.Authorization = nil, nil, f.NoAuthUser, f.AuthTimeout, f.Authorization
	o.TLSConfig, o.TLSTimeout, o.TLSMap = f.TLSConfig, f.TLSTimeout, f.TLSMap
	o.TLSPinnedCerts, o.TLSRateLimit = f.TLSPinnedCerts, f.TLSRateLimit
	o.TLSHandshakeFirst, o.TLSHandshakeFirstFallback = f.TLSHandshakeFirst, f.TLSHandshakeFirstFallback
	if !a.hasLogins() {
		return
	}
	if f.Username != "" { // at a reload, NATS disconnects any user that is not in the list
		o.Users = append(o.Users, &server.User{Username: f.Username, Password: f.Password})
	}
	for _, user := range f.Users {
		user = new(*user)
		user.Permissions = withRefusalSubjects(user.Permissions)
		o.Users = append(o.Users, user)
	}
	for _, user := range f.Nkeys {
		user = new(*user)
		user.Permissions = withRefusalSubjects(user.Permissions)
		o.Nkeys = append(o.Nkeys, user)
	}
	o.Nkeys = append(o.Nkeys, &server.NkeyUser{Nkey: own.public})
}

// ownLogin is an nkey login that never leaves the process. A password would not work with
// verify_and_map, where NATS takes a user's name only from a certificate.
type ownLogin struct {
	public string
	key    nkeys.KeyPair
}

func newOwnLogin() (ownLogin, error) {
	key, err := nkeys.CreateUser()
	if err != nil {
		return ownLogin{}, err
	}
	public, err := key.PublicKey()
	return ownLogin{public, key}, err
}
