//go:build linux

package agent

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

const userInfoTimeout = 5 * time.Second

// checkRoot returns [ErrRootWithLogins] if the agent would run commands as root on a broker that has logins, even if the agent uses none.
func checkRoot(ctx context.Context, options Options) error {
	if options.RunAs == "" && os.Geteuid() == 0 && hasBrokerUser(ctx, options.Client) {
		return ErrRootWithLogins
	}
	return nil
}

// hasBrokerUser reports whether the broker treats a client as one of its users, as it does under no_auth_user. Such a broker's
// greeting asks for no login, so this asks it who the user is. A refusal also counts, since only a user has permissions.
func hasBrokerUser(ctx context.Context, link client.Options) bool {
	ctx, cancel := context.WithTimeout(ctx, userInfoTimeout)
	defer cancel()
	conn, err := nats.Connect(link.Server, slices.Concat(link.NATS, []nats.Option{
		nats.CustomInboxPrefix(events.InboxPrefix(link.Name)),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) { cancel() }),
	})...)
	if err != nil {
		return false
	}
	defer conn.Close()
	reply, err := conn.RequestWithContext(ctx, "$SYS.REQ.USER.INFO", nil)
	if err != nil {
		return errors.Is(conn.LastError(), nats.ErrPermissionViolation)
	}
	var info struct{ Data struct{ User string } }
	return json.Unmarshal(reply.Data, &info) == nil && info.Data.User != ""
}
