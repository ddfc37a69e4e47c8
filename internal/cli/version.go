package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/allot/allot/internal/version"
)

// addVersion gives the root both the command and the --version flag.
func addVersion(root *cobra.Command) {
	info := version.Current()
	root.Version = info.String()
	root.SetVersionTemplate("{{.Version}}")
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version of this build, of its rules and of its stored formats",
		Example: "  allot version --json",
		Args:    arguments(0, 0),
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(info)
			}
			return show(cmd, info.String())
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	root.AddCommand(cmd)
}
