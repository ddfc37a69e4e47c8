package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/internal/text"
)

// answerPrinter prints the decisions that answer an input.
type answerPrinter struct{ asJSON bool }

func (p *answerPrinter) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&p.asJSON, "json", false, "print the decisions as JSON lines")
}

// send connects, sends one input, and prints its answer.
func (p *answerPrinter) send(cmd *cobra.Command, conn *connection, call func(*client.Client) (client.Answer, error)) error {
	return conn.withClient(func(cluster *client.Client) error {
		answer, err := call(cluster)
		return p.print(cmd, answer, err)
	})
}

// print prints the result of a client call. A rejection is returned as an error.
func (p *answerPrinter) print(cmd *cobra.Command, answer client.Answer, err error) error {
	if answer.Rejected != nil {
		err = fmt.Errorf("rejected: %w", err)
	}
	if p.asJSON {
		if err := writeDecisions(cmd.OutOrStdout(), answer.Decisions); err != nil {
			return err
		}
	} else if answer.Rejected == nil {
		if err := show(cmd, text.Step(answer.Decisions, answer.Request)); err != nil {
			return err
		}
	}
	return err
}
