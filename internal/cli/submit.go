package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
)

func submitCommand(conn *connection) *cobra.Command {
	var flags requestFlags
	var out answerPrinter
	cmd := &cobra.Command{
		Use:   "submit",
		Short: "Ask for allocations, and print where they run or why they wait",
		Long: `Ask for allocations, and print where they run or why they wait.

A request that waits stays queued, and the exit status is 0. It is 1 if the request
is rejected or is skipped at once, or if it has --max-wait 0 and none of it can start.`,
		Example: `  allot submit --id web --cpu 2 --memory 8Gi --count 3 --constraint rack:limit=1
  allot submit --gpu 0.5 --memory 16Gi --queue ml --constraint model=A100,H100
  allot submit --gpu 8 --count 4 --gang --estimate 6h`,
		Args: arguments(0, 0),
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			request, err := flags.request(cmd, wallClock())
			if err != nil {
				return err
			}
			return out.send(cmd, conn, func(cluster *client.Client) (client.Answer, error) {
				answer, err := cluster.Submit(cmd.Context(), request)
				if err == nil {
					warnOfRequest(cmd, cluster.Views, &request)
				}
				if answer.Outcome == events.OutcomeTimedOut && !answer.Duplicate {
					err = fmt.Errorf("%s cannot start now, and may not wait", answer.Request)
				}
				if answer.Outcome == events.OutcomeSkipped && !answer.Duplicate {
					err = skipped(answer)
				}
				return answer, err
			})
		}),
	}
	flags.add(cmd)
	out.addFlags(cmd)
	return cmd
}
