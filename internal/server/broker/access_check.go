package broker

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

const outsideBroker = "run a NATS server of your own, and name it with --server"

// whyRefused says why a key at the top of the file cannot work, or is empty if it can.
func whyRefused(s setting) string {
	switch s.key {
	case "authorization", "tls", "no_auth_user":
		return ""
	case "jetstream", "store_dir", "storedir":
		return "Allot keeps its logs under --data and syncs every write, so that nothing acknowledged is lost"
	case "listen", "host", "net", "port":
		return "give the address with --listen"
	case "accounts", "system_account", "operator", "resolver":
		return "Allot and its clients share the embedded broker's one account; list users under authorization, or " + outsideBroker
	case "max_payload", "max_control_line":
		return "the limits on inputs and replies are made to fit the default"
	}
	if s.IsUsedVariable() {
		return ""
	}
	return "the file takes only authorization, tls, no_auth_user and variables that they use; for more, " + outsideBroker
}

func checkKeys(top []setting) error {
	var errs []error
	for _, s := range top {
		if reason := whyRefused(s); reason != "" {
			errs = append(errs, s.errorf("%q cannot be set here: %s", s.key, reason))
		}
	}
	for _, s := range withKey(descendants(withKey(top, "authorization", "tls")...), "auth_callout", "auth_hook", "proxy_required", "ocsp_peer") {
		errs = append(errs, s.errorf("the embedded broker has no %s; %s", s.key, outsideBroker))
	}
	return errors.Join(errs...)
}

// checkLogins refuses settings that NATS accepts but that would let strangers in.
func (a *Access) checkLogins(top []setting) error {
	var errs []error
	blocks := withKey(top, "authorization")
	if len(blocks) > 0 && !a.hasLogins() {
		errs = append(errs, blocks[0].errorf("authorization has no user and no token, and so would let anyone in"))
	}
	if a.file.TLSMap && len(a.file.Users) == 0 {
		errs = append(errs, withKey(top, "tls")[0].errorf("verify_and_map needs users under authorization, to map certificates to"))
	}
	for _, login := range slices.Concat(blocks, users(top)) {
		fields := children(login)
		hasPassword := slices.ContainsFunc(withKey(fields, "password", "pass"), func(s setting) bool { return s.Value() != "" })
		for _, user := range withKey(fields, "user", "username") {
			if !hasPassword && !a.file.TLSMap && user.Value() != a.file.NoAuthUser {
				errs = append(errs, user.errorf("the user %q has no password, so anyone could log in by that name", user.Value()))
			}
		}
	}
	known := withKey(children(users(top)...), "user", "username", "nkey")
	for _, guest := range withKey(top, "no_auth_user") {
		if !slices.ContainsFunc(known, func(s setting) bool { return s.Value() == guest.Value() }) {
			errs = append(errs, guest.errorf("no_auth_user is %q, which is not among the users", guest.Value()))
		}
	}
	return errors.Join(errs...)
}

func users(top []setting) []setting {
	return children(withKey(children(withKey(top, "authorization")...), "users")...)
}

// checkPermissions refuses permissions that allow more than they seem to.
func checkPermissions(top []setting) error {
	var errs []error
	for _, s := range withKey(descendants(withKey(top, "authorization")...), "allow", "publish", "pub", "subscribe", "sub") {
		if list, isList := s.Value().([]any); isList && len(list) == 0 {
			errs = append(errs, s.errorf(`an empty %s list allows everything; to allow nothing, write {deny: ">"}`, s.key))
		}
	}
	return errors.Join(append(errs, checkInboxes(users(top)))...)
}

var ownInbox = regexp.MustCompile(`^_INBOX\.([^.*>]+)\.>$`)

// checkInboxes refuses two logins that share an inbox and have different permissions. NATS catches
// duplicate user names, but not this case among keys and certificates.
func checkInboxes(logins []setting) error {
	owners := map[string][]string{}
	for _, login := range logins {
		var subjects []string
		for _, s := range descendants(withKey(children(login), "permissions", "permission", "authorization")...) {
			if subject, isText := s.Value().(string); isText {
				subjects = append(subjects, subject)
			}
		}
		slices.Sort(subjects)
		for _, subject := range subjects {
			inbox := ownInbox.FindStringSubmatch(subject)
			if inbox == nil {
				continue
			}
			if earlier, taken := owners[subject]; taken && !slices.Equal(earlier, subjects) {
				return login.errorf("an earlier login with other permissions also acts as %q, so each could read the other's payloads and replies; "+
					"give each user, node and watcher a name of its own", strings.ReplaceAll(inbox[1], "~", "."))
			}
			owners[subject] = subjects
		}
	}
	return nil
}
