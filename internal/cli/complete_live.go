package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

// completionTimeout is the longest that a completion may block the shell.
const completionTimeout = time.Second

// A lister offers names from a cluster. It stops silently at an error, which could not be shown at a prompt.
type lister func(ctx context.Context, cluster *client.Client, typed string, offer func(name string))

// live completes with the names that a server returns before completionTimeout.
func (c *connection) live(list lister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(context.Background(), completionTimeout)
		defer cancel()
		found := make(chan string)
		offer := func(name string) {
			select {
			case found <- name:
			case <-ctx.Done():
			}
		}
		go func() { // connecting cannot be cancelled, so it must not block the caller
			defer cancel()
			if c.resolve(cmd) == nil {
				_ = c.withClient(func(cluster *client.Client) error {
					list(ctx, cluster, typed, offer)
					return nil
				})
			}
		}()
		var names []string
		for {
			select {
			case name := <-found:
				if strings.HasPrefix(name, typed) {
					names = append(names, name)
				}
			case <-ctx.Done():
				slices.Sort(names)
				return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
			}
		}
	}
}

// queueNames offers each queue by its full path, its path under root, or its unique leaf name: whichever first matches what is typed.
func queueNames(ctx context.Context, cluster *client.Client, typed string, offer func(string)) {
	queues, _ := cluster.Queues(ctx, events.QueuesQuery{})
	leaves := map[string][]string{}
	for _, q := range queues {
		short := strings.TrimPrefix(q.Queue, events.RootQueue+".")
		name := q.Queue[strings.LastIndex(q.Queue, ".")+1:]
		switch {
		case strings.HasPrefix(q.Queue, typed):
			offer(q.Queue)
		case strings.HasPrefix(short, typed):
			offer(short)
		case q.Leaf && !slices.Contains(leaves[name], q.Queue):
			leaves[name] = append(leaves[name], q.Queue)
		}
	}
	for name, paths := range leaves {
		if len(paths) == 1 {
			offer(name)
		}
	}
}

func partitionNames(ctx context.Context, cluster *client.Client, _ string, offer func(string)) {
	queues, _ := cluster.Queues(ctx, events.QueuesQuery{})
	for _, q := range queues {
		offer(q.Partition)
	}
}

func nodeNames(ctx context.Context, cluster *client.Client, _ string, offer func(string)) {
	for node, err := range cluster.Nodes(ctx, events.NodesQuery{All: true}) {
		if err != nil {
			return
		}
		offer(node.Node)
	}
}

func bookingNames(ctx context.Context, cluster *client.Client, _ string, offer func(string)) {
	bookings, _ := collect(cluster.Bookings(ctx, events.BookingsQuery{}))
	for _, booking := range bookings {
		offer(booking.ID)
	}
}

// requestNames offers the user's own requests by their bare ids, and then everyone's in full.
func requestNames(ctx context.Context, cluster *client.Client, typed string, offer func(string)) {
	list := func(user string, each func(id string)) {
		for request, err := range cluster.Requests(ctx, events.RequestsQuery{User: user}) {
			if err != nil {
				return
			}
			each(string(request.Request))
		}
	}
	if owner, _, full := strings.Cut(typed, "/"); full {
		list(owner, offer)
		return
	}
	own := cluster.Name() + "/"
	list(cluster.Name(), func(id string) { offer(strings.TrimPrefix(id, own)) })
	list("", func(id string) {
		if typed != "" || !strings.HasPrefix(id, own) {
			offer(id)
		}
	})
}
