package cli

import (
	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
	"github.com/allot/allot/projector/ledger"
)

func planCommand(conn *connection) *cobra.Command {
	var flags requestFlags
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Say what submit would do, and change nothing",
		Long: `Say where a request would run, what it would preempt, or why and how long it would wait, and change nothing.
It takes the flags of submit. The exit status is 1 if the request would be rejected.`,
		Example: "  allot plan --gpu 8 --memory 200Gi --count 4 --gang --queue train",
		Args:    arguments(0, 0),
	}
	v := addViewFlags(cmd)
	cmd.RunE = action(func(*cobra.Command, []string) error {
		if after := flags.given.After; len(after) > 0 { // the allocator may have forgotten some of them
			var others []events.RequestID
			for _, dependency := range after {
				others = append(others, dependency.Of(conn.user))
			}
			v.newLedger = func() (*ledger.Ledger, error) { return ledger.OfRequest(conn.requestID(flags.given.ID), others...) }
		}
		return v.with(conn, func() error { return v.showPlan(&flags) })
	})
	flags.add(cmd)
	return cmd
}

func (v *view) showPlan(flags *requestFlags) error {
	request, err := flags.request(v.cmd, *v.now)
	if err != nil {
		return err
	}
	plan, err := v.Plan(v.cmd.Context(), request)
	if err != nil {
		return err
	}
	warnOfRequest(v.cmd, v.Views, &request)
	return v.showTrial(plan, plan.Rejected, func() string { return text.Plan(plan) })
}
