package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/allot/allot/internal/server"
	"github.com/allot/allot/internal/server/repair"
	"github.com/allot/allot/internal/text"
)

func repairCommand() *cobra.Command {
	var dataDir string
	var acceptLoss bool
	cmd := &cobra.Command{
		Use:   "repair",
		Short: "Repair the embedded broker's files, after serve has found them damaged",
		Long: `Check all of the embedded broker's files, and repair them. The server must be stopped.

A record with one flipped bit is restored from its checksum, and nothing is lost. If some records
cannot be restored, repair lists what would be lost, and goes ahead only with --accept-loss.
Each file is first copied to damaged/, in the data folder.`,
		Example: "  allot repair\n  allot repair --data /var/lib/allot --accept-loss   # as the server's Unix user",
		Args:    arguments(0, 0),
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			outcome, err := server.Repair(dataDir, acceptLoss, newLogger(cmd))
			if err != nil && !errors.Is(err, repair.ErrLoss) {
				return err
			}
			if err != nil {
				err = fmt.Errorf("%w; accept the loss above with --accept-loss, or restore a backup", err)
			}
			return errors.Join(show(cmd, repairReport(outcome, acceptLoss)), err)
		}),
	}
	cmd.Flags().StringVar(&dataDir, "data", server.DefaultDataDir, "the server's `DIR`")
	cmd.Flags().BoolVar(&acceptLoss, "accept-loss", false, "give up the inputs that cannot be restored, and take back the decisions after them")
	return cmd
}

func repairReport(o repair.Outcome, accepted bool) (words string) {
	if o.Restored+o.Erased+len(o.Losses) == 0 {
		return "found nothing to mend\n"
	}
	if o.Restored > 0 {
		words += "restored " + text.Count(o.Restored, "damaged record") + "\n"
	}
	if o.Erased > 0 {
		words += "erased " + text.Count(o.Erased, "damaged record") + "\n"
	}
	if len(o.Losses) > 0 && !accepted {
		words += "--accept-loss would have this outcome:\n"
	}
	for _, loss := range o.Losses {
		words += loss.String() + "\n"
	}
	if o.Restored+o.Erased > 0 || accepted {
		words += "each block that was changed has a copy in " + o.Copies + "\n"
	}
	return words
}
