package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/cli/watch"
	"github.com/allot/allot/internal/text"
)

type watchOptions struct {
	watch.Filter
	from   uint64
	asJSON bool
}

func watchCommand(conn *connection) *cobra.Command {
	var options watchOptions
	cmd := &cobra.Command{
		Use:   "watch [TOPIC]",
		Short: "Follow decisions as they are made",
		Long: `Follow decisions as they are made, until Ctrl-C. None is missed or repeated, even across a restart of the server.

A topic is one of these, or the start of one. * stands for any name, and a dot in a name is written ~.

  request.USER   allocation.USER.NODE   veto.USER   node.NODE   cluster

--owner shows only the decisions about one user. So does --user, unless it is a login name, given with
a password, --creds or --nkey. A decision must pass every filter.`,
		Example: `  allot watch veto
  allot watch --user joe --queue ml
  allot watch allocation --node n7 --from 1200 --json`,
		Args: arguments(0, 1),
		PreRunE: func(cmd *cobra.Command, args []string) error {
			options.Topic = strings.TrimPrefix(strings.Join(args, ""), conn.cluster.DecisionSubject(""))
			if flags := cmd.Flags(); flags.Changed("user") && !flags.Changed("owner") && conn.password+conn.creds+conn.nkey == "" {
				options.User = conn.user
			}
			return options.check()
		},
		RunE: conn.action(func(cmd *cobra.Command, cluster *client.Client, _ []string) error {
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			return unlessInterrupted(ctx, options.run(ctx, cmd, cluster))
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&options.User, "owner", "", "only decisions about this `USER`, as with --user")
	flags.StringVar(&options.Queue, "queue", "", "only those about requests in this `QUEUE`, or under it")
	flags.StringVar(&options.Node, "node", "", "only those about this `NODE`, or about what runs or is reserved on it")
	flags.StringVar((*string)(&options.Verdict), "verdict", "", "only vetoes with this `VERDICT`, such as no_room or never_fits")
	flags.Func("from", "start at the stored decision number `N` (default: the next new decision)", func(text string) (err error) {
		if options.from, err = strconv.ParseUint(text, 10, 64); err != nil {
			return errors.New("expected a decision's number; for what happened since a time, see 'allot requests --since' and 'allot allocations --from'")
		}
		return nil
	})
	flags.BoolVar(&options.asJSON, "json", false, "print JSON lines")
	return cmd
}

func (o *watchOptions) check() error {
	if o.Node != "" && o.Verdict != "" {
		return errors.New("--node and --verdict leave nothing to show, since a veto is about no one node")
	}
	return cmp.Or(
		events.CheckQuery(&events.DecisionsQuery{Topic: o.Topic}),
		events.CheckQuery(&events.RequestsQuery{User: o.User, Verdict: o.Verdict}),
		events.CheckQuery(&events.NodeQuery{Node: o.Node}))
}

func (o *watchOptions) start(ctx context.Context, cmd *cobra.Command, cluster *client.Client) (*watch.Watch, error) {
	if cmd.Flags().Changed("from") {
		return watch.From(ctx, cluster, o.Filter, o.from)
	}
	return watch.FromNow(ctx, cluster, o.Filter)
}

func (o *watchOptions) run(ctx context.Context, cmd *cobra.Command, cluster *client.Client) error {
	w, err := o.start(ctx, cmd, cluster)
	if err != nil {
		return err
	}
	notef(cmd, "Watching for decisions after number %d%s. Ctrl-C stops.", w.After, describeFilter(w.Filter))
	warnOfDottedUser(ctx, cmd, cluster, o.Topic)
	for d, err := range w.Decisions(ctx) {
		switch {
		case err != nil:
		case o.asJSON:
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

// warnOfDottedUser catches allocation.jane.doe, which is a valid topic of the user jane and the node doe.
func warnOfDottedUser(ctx context.Context, cmd *cobra.Command, cluster *client.Client, topic string) {
	parts := strings.Split(topic, ".")
	if len(parts) != 3 || strings.ContainsAny(parts[1]+parts[2], "*>~") {
		return
	}
	_, err := cluster.Ask(ctx, &events.NodeQuery{Node: parts[2], Limit: 1})
	if refusal, refused := errors.AsType[*events.Error](err); refused && refusal.Code == events.CodeNotFound {
		notef(cmd, "warning: there is no node %[3]s; if you mean the user %[2]s.%[3]s, write %[1]s.%[2]s~%[3]s", parts[0], parts[1], parts[2])
	}
}

func describeFilter(f watch.Filter) string {
	var words strings.Builder
	for _, part := range [][2]string{{"of", f.User}, {"in", f.Queue}, {"on", f.Node}, {"with the verdict", string(f.Verdict)}} {
		if part[1] != "" {
			fmt.Fprintf(&words, ", %s %s", part[0], part[1])
		}
	}
	return words.String()
}
