package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/config/configfile"
	"github.com/allot/allot/internal/namecheck"
	"github.com/allot/allot/internal/simulate/trace"
	"github.com/allot/allot/internal/text"
)

// inventoryOf returns the names of what the nodes have. It is empty if the cluster cannot say, since no command fails for that.
func inventoryOf(ctx context.Context, views client.Views) events.Inventory {
	ctx, cancel := context.WithTimeout(ctx, serverGrace)
	defer cancel()
	inventory, _ := views.Inventory(ctx)
	return inventory
}

func inventoryOfTrace(t *trace.Trace) (inventory events.Inventory) {
	if t.Opening != nil {
		for _, n := range t.Opening.Image.Nodes {
			inventory.Add(n.Description.Resources, n.Description.Attributes)
			inventory.Add(n.Withdrawn, nil)
		}
	}
	for _, entry := range t.Entries {
		if h, ok := entry.Body.(*events.Heartbeat); ok && h.Resources != nil {
			inventory.Add(h.Resources, h.Attributes)
		}
	}
	return inventory
}

// requestWarnings has a line for each of a request's names that no node has. A plain request costs no query.
func requestWarnings(ctx context.Context, views client.Views, request *events.Request) []string {
	plain := events.Inventory{Resources: []string{events.CPU, events.Memory}, Attributes: []string{events.HostAttribute}}
	if len(namecheck.InRequest(request, plain)) == 0 {
		return nil
	}
	return text.Mapped(namecheck.InRequest(request, inventoryOf(ctx, views)), func(u namecheck.Unknown) string { return "warning: " + u.String() })
}

func warnOfRequest(cmd *cobra.Command, views client.Views, request *events.Request) {
	for _, warning := range requestWarnings(cmd.Context(), views, request) {
		notef(cmd, "allot: %s", warning)
	}
}

// resourceCheck compares the resources of a config with those of the nodes.
type resourceCheck struct {
	// custom has the names that the user vouches for.
	custom []string
	// hasFlag is true if the user can.
	hasFlag bool
}

func (c *resourceCheck) addFlag(cmd *cobra.Command) {
	c.hasFlag = true
	cmd.Flags().StringSliceVar(&c.custom, "custom-resource", nil, "accept this resource `NAME`, such as gpus, although no node is seen to offer it (repeatable)")
}

func (c *resourceCheck) unknown(config *events.Config, nodes events.Inventory) []namecheck.Unknown {
	return slices.DeleteFunc(namecheck.InConfig(config, nodes), func(u namecheck.Unknown) bool { return slices.Contains(c.custom, u.Name) })
}

// hasDoubts reports whether a config would be refused unless some node offers a resource.
func (c *resourceCheck) hasDoubts(config *events.Config) bool {
	return len(c.unknown(config, events.Inventory{})) > 0
}

// run refuses a config that has a misspelt resource, and warns of any other that no node has.
func (c *resourceCheck) run(cmd *cobra.Command, file *configfile.File, nodes events.Inventory) error {
	return c.report(cmd, c.unknown(file.Config, nodes), file.Locate)
}

// runOn is run for the nodes of a cluster.
func (c *resourceCheck) runOn(cmd *cobra.Command, file *configfile.File, views client.Views) error {
	return c.run(cmd, file, inventoryOf(cmd.Context(), views))
}

func (c *resourceCheck) report(cmd *cobra.Command, found []namecheck.Unknown, locate func(path []string) string) error {
	var faults []error
	for _, u := range found {
		if u.Misspelt {
			faults = append(faults, fmt.Errorf("%s: %v", locate(u.Path), u))
		} else {
			notef(cmd, "%s: warning: %v", locate(u.Path), u)
		}
	}
	if len(faults) > 0 && c.hasFlag {
		faults = append(faults, errors.New("if your nodes do offer a resource under such a name, give it with --custom-resource"))
	}
	return errors.Join(faults...)
}

// runOnEdit is run for a change to the config in force. A name that is there already does not hold the change up.
func (c *resourceCheck) runOnEdit(cmd *cobra.Command, before, after *events.Config, views client.Views) error {
	nodes := inventoryOf(cmd.Context(), views)
	old, found := c.unknown(before, nodes), c.unknown(after, nodes)
	found = slices.DeleteFunc(found, func(u namecheck.Unknown) bool {
		return slices.ContainsFunc(old, func(o namecheck.Unknown) bool { return o.Name == u.Name })
	})
	return c.report(cmd, found, func([]string) string { return "the new config" })
}

// warnOfResources is for a config that must be used as it is.
func warnOfResources(cmd *cobra.Command, place string, found []namecheck.Unknown) {
	for _, u := range found {
		notef(cmd, "%s: warning: %v", place, u)
	}
}

// warnOfResources warns of those of --config that no node has at the end of a run.
func (l *logSource) warnOfResources(cmd *cobra.Command, run *logRun) {
	if run.other != nil {
		warnOfResources(cmd, l.configPath, namecheck.InConfig(run.other.config, run.state().Inventory()))
	}
}

// warnOfMisspelt warns of a config in force that a program, or an earlier release, has put a misspelt resource in.
func warnOfMisspelt(cmd *cobra.Command, views client.Views, config *events.Config) {
	if len(namecheck.Misspelt(config, events.Inventory{})) > 0 {
		warnOfResources(cmd, "the config", namecheck.Misspelt(config, inventoryOf(cmd.Context(), views)))
	}
}
