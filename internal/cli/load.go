package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/simulate/trace"
	"github.com/allot/allot/internal/text"
)

type loader struct {
	conn             *connection
	nodesPath, queue string
	hold             bool

	trace *trace.Trace
	nodes []client.Input
}

func loadCommand(conn *connection) *cobra.Command {
	l := loader{conn: conn}
	cmd := &cobra.Command{
		Use:   "load TRACE",
		Short: "Send a trace's nodes and requests to a server",
		Long: `Send a trace's nodes and requests to a server, as fast as it takes them, and print a
summary once all are answered. The trace's times are ignored, and nothing ends.

` + traceFormats + `

The nodes are made up. Without --hold their heartbeats stop, and they are lost after node_timeout.`,
		Example: "  allot load openb_pod_list_gpuspec33.csv --nodes openb_node_list_gpu_node.csv --hold",
		Args:    arguments(1, 1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			if err := l.read(cmd, args[0]); err != nil {
				return err
			}
			if l.hold && len(l.nodes) == 0 {
				return usagef("--hold keeps the nodes of --nodes alive, and none are given")
			}
			return conn.withClient(func(cluster *client.Client) error { return l.run(cmd, cluster) })
		}),
	}
	addNodesFlag(cmd, &l.nodesPath)
	cmd.Flags().StringVar(&l.queue, "queue", "", "`QUEUE` for all the requests")
	cmd.Flags().BoolVar(&l.hold, "hold", false, "then keep the nodes alive, until Ctrl-C")
	return cmd
}

// read parses both files completely, so that nothing is sent if either has an error.
func (l *loader) read(cmd *cobra.Command, path string) error {
	t, err := readTrace(cmd, path, l.nodesPath, trace.Period{})
	if err != nil {
		return err
	}
	if t.Opening != nil {
		return fmt.Errorf("%s: the log opens with a checkpoint, and load takes a log from its first input; give the archive's folder", path)
	}
	l.trace = t
	for _, e := range t.Entries {
		if node, ok := e.Body.(*events.Heartbeat); ok {
			l.nodes = append(l.nodes, client.Input{Sender: e.Sender, Body: node})
		}
	}
	if len(t.Dropped) > 0 {
		notef(cmd, "Dropped %s.", dropSummary(t.Dropped))
	}
	return nil
}

func (l *loader) run(cmd *cobra.Command, cluster *client.Client) error {
	ctx, stop := untilInterrupted(cmd)
	defer stop()
	began := time.Now()
	requests, err := l.requests(ctx, cmd, cluster)
	if err != nil {
		return err
	}
	names, err := l.join(ctx, cluster)
	if err != nil {
		return err
	}
	// Even without --hold, a long load must not lose its nodes midway.
	kept := make(chan error, 1)
	go func() { kept <- cluster.KeepAlive(ctx, names) }()

	tally, err := submitAll(ctx, cluster, requests)
	if err != nil {
		return fmt.Errorf("after %s of %s: %w", text.Count(tally.answered(), "answer"), text.Number(len(requests)), err)
	}
	joined, err := countJoined(ctx, cluster, names)
	if err != nil {
		return err
	}
	if err := show(cmd, tally.summary(joined, time.Since(began))); err != nil {
		return err
	}
	if tally.lastVetoed != "" {
		notef(cmd, "To see why one waits: %s why %s", l.conn.invocation(), tally.lastVetoed)
	}
	if joined < len(names) {
		return fmt.Errorf("%s did not join; 'allot watch node' shows why", text.Count(len(names)-joined, "node"))
	}
	if tally.firstRejection != nil || !l.hold {
		return tally.firstRejection
	}
	notef(cmd, "Keeping %s alive. Ctrl-C stops.", text.Count(joined, "node"))
	return unlessInterrupted(ctx, <-kept)
}

// requests puts a table's jobs in queues that the server has.
func (l *loader) requests(ctx context.Context, cmd *cobra.Command, cluster *client.Client) (requests []client.Submission, _ error) {
	t := l.trace
	if l.queue == "" && t.Format.HasForeignQueues() {
		config, err := cluster.Config(ctx)
		if err != nil {
			return nil, err
		}
		t = t.Under(config, l.conn.user)
		printNotes(cmd, "on the server, ", t.Notes)
	}
	for _, e := range t.Entries {
		if request, ok := e.Body.(*events.Request); ok {
			request.Queue = cmp.Or(l.queue, request.Queue)
			requests = append(requests, client.Submission{User: e.Sender, Request: request})
		}
	}
	return requests, nil
}

func (l *loader) join(ctx context.Context, cluster *client.Client) (names []string, _ error) {
	// Query first, so that heartbeats are not stored in a log that no server is reading.
	if _, err := cluster.Now(ctx); err != nil {
		return nil, err
	}
	for _, node := range l.nodes {
		names = append(names, node.Sender)
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), cluster.Publish(ctx, l.nodes...)
}

func submitAll(ctx context.Context, cluster *client.Client, requests []client.Submission) (tally, error) {
	bar := newProgressBar(len(requests), "answered")
	defer func() { _ = bar.Clear() }() // a bar that cannot be drawn harms nothing
	var t tally
	for answer, err := range cluster.SubmitFor(ctx, requests) {
		if err != nil {
			return t, err
		}
		t.add(answer)
		_ = bar.Add(1)
	}
	return t, nil
}

func countJoined(ctx context.Context, cluster *client.Client, names []string) (int, error) {
	absent := make(map[string]bool, len(names))
	for _, name := range names {
		absent[name] = true
	}
	for node, err := range cluster.Nodes(ctx, events.NodesQuery{}) {
		if err != nil {
			return 0, err
		}
		delete(absent, node.Node)
	}
	return len(names) - len(absent), nil
}

// tally counts the answers to a load.
type tally struct {
	allocated, vetoed, duplicate, rejected int
	lastVetoed                             events.RequestID
	firstRejection                         error
}

func (t *tally) add(answer client.Answer) {
	switch {
	case answer.Rejected != nil:
		t.rejected++
		t.firstRejection = cmp.Or(t.firstRejection, fmt.Errorf("the first to be rejected was %s: %w", answer.Request, answer.Err()))
	case answer.Duplicate:
		t.duplicate++
	case answer.Veto != nil:
		t.vetoed, t.lastVetoed = t.vetoed+1, answer.Request
	default:
		t.allocated++
	}
}

func (t *tally) answered() int { return t.allocated + t.vetoed + t.duplicate + t.rejected }

func (t *tally) summary(joined int, took time.Duration) string {
	summary := fmt.Sprintf("%s joined and %s answered in %.1fs: %s allocated, %s vetoed", text.Count(joined, "node"),
		text.Count(t.answered(), "request"), took.Seconds(), text.Number(t.allocated), text.Number(t.vetoed))
	if t.duplicate > 0 {
		summary += ", " + text.Number(t.duplicate) + " sent before"
	}
	if t.rejected > 0 {
		summary += ", " + text.Number(t.rejected) + " rejected"
	}
	return summary + "\n"
}
