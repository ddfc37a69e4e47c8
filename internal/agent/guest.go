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

const guestPatience = 5 * time.Second

// checkRoot returns [ErrRootWithLogins] for an agent that would give root to all who have a login, though it has none itself.
func checkRoot(ctx context.Context, options Options) error {
	if options.RunAs == "" && os.Geteuid() == 0 && isNamed(ctx, options.Client) {
		return ErrRootWithLogins
	}
	return nil
}

// isNamed reports whether the broker takes a client for one of its users, as it does under no_auth_user.
// Its greeting then asks for no login. But it names the user if asked, unless that user's permissions forbid the question.
func isNamed(ctx context.Context, link client.Options) bool {
	ctx, cancel := context.WithTimeout(ctx, guestPatience)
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
