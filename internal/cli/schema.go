package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot/allot/schemas"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "schema NAME",
		Short:             "Print the JSON Schema of the config, an input, a decision or a command",
		Long:              "Print a JSON Schema. NAME is one of: " + strings.Join(schemas.Names(), ", ") + ".",
		Example:           "  allot schema config > config.schema.json",
		Args:              arguments(0, 1),
		ValidArgsFunction: oneOf(schemas.Names()...),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usagef("say which: %s", strings.Join(schemas.Names(), ", "))
			}
			document, err := schemas.JSON(args[0])
			if err != nil {
				return usageError{err}
			}
			return show(cmd, string(document))
		}),
	}
}
