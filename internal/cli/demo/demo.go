// Package demo runs a made-up cluster on a scratch folder, for a first look at Allot.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/config/configfile"
	"github.com/allot/allot/internal/ctxutil"
	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/text"
)

// remindEvery is how many lines of the feed pass before the commands to try are shown again.
const remindEvery = 40

// Run serves the cluster and shows what happens in it, until the context ends.
// invocation gives the start of an allot command that reaches the broker at a URL.
func Run(ctx context.Context, options server.Options, out io.Writer, invocation func(url string) string) (err error) {
	file, err := configfile.Parse("demo", []byte(config))
	if err != nil {
		return err
	}
	options.Config = file.Config
	options.DataDir, err = os.MkdirTemp("", "allot-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(options.DataDir)
	running, err := server.Start(ctx, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, running.Close()) }()
	cluster, err := client.Connect(client.Options{Name: "demo", Server: running.ClientURL(), Cluster: options.Cluster})
	if err != nil {
		return err
	}
	defer cluster.Close()

	if err := populate(ctx, cluster); err != nil {
		return err
	}
	hints := fmt.Sprintf(hintsFormat, invocation(running.ClientURL()), running.HTTPURL())
	tasks := append(keepBusy(cluster), func(ctx context.Context) error { return narrate(ctx, cluster, out, hints) })
	for _, m := range machines {
		node := client.Node{Resources: m.resources, Attributes: m.attributes, RunView: pretendToWork}
		tasks = append(tasks, func(ctx context.Context) error { return cluster.As(m.name).RunNode(ctx, node) })
	}
	return ctxutil.RunTogether(ctx, tasks...)
}

const hintsFormat = `
The dashboard is at %[2]s/

Try these in another terminal. Ctrl-C here stops the demo, and removes its data.
Its nodes are made up and run no commands: for those, use 'serve --agent'.

  %[1]s why joe/web
  %[1]s why ann/llm
  %[1]s why eve/sweep
  %[1]s queues
  %[1]s nodes
  %[1]s requests --state waiting
  %[1]s submit --cpu 2 --memory 4Gi
  curl %[2]s/api/v1/queues

`

// narrate prints the decisions so far, explains one veto, and then follows new decisions.
func narrate(ctx context.Context, cluster *client.Client, out io.Writer, hints string) error {
	why, err := cluster.Why(ctx, "joe/web")
	if err != nil {
		return err
	}
	lines := 0
	for d, err := range cluster.Follow(ctx, "", 0) {
		if err != nil {
			return err
		}
		var next string
		if isRemarkable(d.Fact) {
			next, lines = text.Decision(d, time.Local), lines+1
		}
		switch {
		case d.N == why.N:
			next, lines = next+"\n"+text.Why(why.Why, why.Time)+hints, 0
		case d.N > why.N && lines == remindEvery:
			next, lines = next+hints, 0
		}
		if _, err := io.WriteString(out, next); err != nil {
			return err
		}
	}
	return nil
}

// unremarkable are the decisions that add nothing to the ones around them.
var unremarkable = []events.Kind{events.KindAccepted, events.KindFinished, events.KindVetoCleared, events.KindMarked, events.KindPriced}

func isRemarkable(fact events.Fact) bool {
	if veto, isVeto := fact.(*events.Vetoed); isVeto {
		return veto.Request.User() != arrayUser // an array is vetoed anew after each index
	}
	return !slices.Contains(unremarkable, fact.Kind())
}
