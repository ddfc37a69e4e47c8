package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// serverGrace is how long to wait for a server to come up, as when a script has only just started it.
const serverGrace = 3 * time.Second

// withClientOnceServed is withClient, but gives a server that is starting the time to come up.
func (c *connection) withClientOnceServed(use func(*client.Client) error) error {
	for began, reached := time.Now(), false; ; time.Sleep(serverGrace / 30) {
		err := c.withClient(func(cluster *client.Client) error {
			reached = true
			return use(cluster)
		})
		if reached || !errors.Is(err, client.ErrNoServer) || time.Since(began) > serverGrace {
			return err
		}
	}
}

// reportDetached prints the id of a request that was just submitted, and warns if it would wait for ever.
func reportDetached(cmd *cobra.Command, cluster *client.Client, request events.Request, answer client.Answer, asJSON bool) error {
	if err := printDetached(cmd, answer, asJSON); err != nil {
		return err
	}
	if cause, never := whyNeverFits(cmd.Context(), cluster, request, answer); never {
		notef(cmd, "allot: %s %s. It stays queued in case the cluster changes; see 'allot why %[1]s'", answer.Request, cause)
	}
	return nil
}

// whyNeverFits asks the server only if the answer leaves a doubt. The request is stored by now, so a failure to ask is not reported.
func whyNeverFits(ctx context.Context, cluster *client.Client, request events.Request, answer client.Answer) (cause string, never bool) {
	const unexplained = "does not fit the cluster as it is"
	doubtful := []events.Verdict{events.VerdictNeverFits, events.VerdictBlocked, events.VerdictQueued}
	if answer.Outcome != "" || len(answer.Allocations) > 0 || answer.Veto != nil && !slices.Contains(doubtful, answer.Veto.Verdict) {
		return "", false
	}
	ctx, cancel := context.WithTimeout(ctx, serverGrace)
	defer cancel()
	reply, err := cluster.WhyWithoutForecast(ctx, answer.Request)
	if err != nil {
		return unexplained, answer.Veto != nil && answer.Veto.Verdict == events.VerdictNeverFits
	}
	why := &reply.Why
	if why.WouldNeverFit { // no node is checked for a blocked request, so plan the same one unblocked
		request.ID, request.After, request.NotBefore, request.MaxWait, request.Payload = randomID(), nil, 0, nil, ""
		if plan, err := cluster.Plan(ctx, request); err == nil && plan.Why != nil {
			why = plan.Why
		}
	}
	if why.Verdict != events.VerdictNeverFits {
		return unexplained, reply.WouldNeverFit
	}
	return text.NeverFits(*why, max(reply.Time, wallClock())), true
}

// printDetached prints the id of a request that was just submitted. It fails if that request will never run.
func printDetached(cmd *cobra.Command, answer client.Answer, asJSON bool) (err error) {
	if asJSON {
		err = writeDecisions(cmd.OutOrStdout(), answer.Decisions)
	} else {
		err = show(cmd, string(answer.Request)+"\n")
	}
	if answer.Outcome == events.OutcomeTimedOut {
		return fmt.Errorf("%s could not start in the time that it may wait", answer.Request)
	} else if answer.Duplicate && answer.Outcome != "" {
		return fmt.Errorf("%s has ended (%s); to run it again, give another --id", answer.Request, answer.Outcome)
	} else if answer.Outcome == events.OutcomeSkipped {
		return skipped(answer)
	}
	return err
}

func skipped(answer client.Answer) error {
	var because events.RequestID
	for _, d := range answer.Decisions {
		if finished, ok := d.Fact.(*events.Finished); ok && finished.Request == answer.Request {
			because = finished.Because
		}
	}
	return errors.New(skipNote(answer.Request, because))
}

func skipNote(id, because events.RequestID) string {
	return fmt.Sprintf("%s is skipped, since %s did not end as --after requires", id, because)
}
