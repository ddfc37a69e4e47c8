package cli

import (
	"crypto/rand"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot/allot/internal/server/access"
)

const rolesHelp = `  user     submits and changes its own requests, and sees everything but others' payloads
  node     sends its own heartbeats and completions, and sees the payloads of its own work
  watcher  sees everything but payloads, and changes nothing
  auditor  reads both logs, with every payload, as export and audit do, and changes nothing
  admin    is a user who also sets the config and maintenance, cancels anyone's work, and reads every payload and output

A login reads replies only under _INBOX.NAME, with each dot in the name written ~. Set that as the inbox prefix of any NATS client.
A name has one role: never give a node's name to a login of another role.`

func permissionsCommand(conn *connection) *cobra.Command {
	return &cobra.Command{
		Use:   "permissions user|node|watcher|auditor|admin NAME",
		Short: "Print a NATS login with the least permissions that a role needs",
		Long: `Print a NATS login with the least permissions that a role needs, and a new random password.
Paste it into authorization { users: [ ... ] }, in the config of your own broker.
For the file of 'serve --nats-config', 'allot login add' does that for you.

` + rolesHelp,
		Example: "  allot permissions user joe\n  allot permissions node n1 --cluster lab",
		Args:    arguments(2, 2),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			permissions, err := access.For(conn.cluster, conn.domain, access.Role(strings.ToLower(args[0])), args[1])
			if err != nil {
				return usageError{err}
			}
			return show(cmd, permissions.Entry(args[1], rand.Text()))
		}),
	}
}
