package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

func watchCommand(conn *connection) *cobra.Command {
	var asJSON bool
	var topic string
	cmd := &cobra.Command{
		Use:   "watch [TOPIC]",
		Short: "Follow decisions as they are made",
		Long: `Follow decisions as they are made, until Ctrl-C. None is missed, even across a restart of the server.

A topic is one of these, or the start of one. * stands for any name, and a dot in a name is written ~.

  request.USER   allocation.USER.NODE   veto.USER   node.NODE   cluster`,
		Example: "  allot watch veto\n  allot watch 'allocation.*.n7' --json",
		Args:    arguments(0, 1),
		PreRunE: func(_ *cobra.Command, args []string) error {
			topic = strings.TrimPrefix(strings.Join(args, ""), conn.clusterName().DecisionSubject(""))
			return events.CheckQuery(&events.DecisionsQuery{Topic: topic})
		},
		RunE: conn.action(func(cmd *cobra.Command, cluster *client.Client, _ []string) error {
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			return unlessInterrupted(ctx, watch(ctx, cmd, cluster, topic, asJSON))
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON lines")
	return cmd
}

func watch(ctx context.Context, cmd *cobra.Command, cluster *client.Client, topic string, asJSON bool) error {
	now, err := cluster.Now(ctx)
	if err != nil {
		return err
	}
	notef(cmd, "Watching for decisions after number %d. Ctrl-C stops.", now.N)
	for d, err := range cluster.Follow(ctx, topic, now.N) {
		switch {
		case err != nil:
		case asJSON:
			err = writeDecisions(cmd.OutOrStdout(), []events.Decision{d})
		default:
			err = show(cmd, text.Decision(d, time.Local))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
