package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/text"
)

func statusCommand(conn *connection) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show which server is active, how far the logs have come, and the last checkpoint",
		Long: `Show which server is active and which stand by, what the two logs hold, how many inputs
wait to be decided, and the last checkpoint. It exits 1 if no server is active.`,
		Example: "  allot status\n  allot status --json",
		Args:    arguments(0, 0),
		RunE: conn.action(func(cmd *cobra.Command, cluster *client.Client, _ []string) error {
			status, err := cluster.Status(cmd.Context())
			if err != nil {
				return err
			}
			if err := showResult(cmd, asJSON, status, func() string { return text.Status(status, wallClock()) }); err != nil || status.Active != nil {
				return err
			}
			return errors.New("no server is active")
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
