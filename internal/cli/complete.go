package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/server/access"
	"github.com/allot/allot/internal/text"
)

// addCompletion adds shell completion of arguments and flags to cmd and its subcommands.
// It works from the placeholders in their help, such as QUEUE or FILE, so a new command needs no code for it.
func addCompletion(cmd *cobra.Command, conn *connection) {
	for _, sub := range cmd.Commands() {
		addCompletion(sub, conn)
	}
	register := func(flag *pflag.Flag) {
		if flag.NoOptDefVal == "" {
			// This fails only for a flag that already has its own completion, which is kept.
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, conn.flagCompleter(flag))
		}
	}
	cmd.Flags().VisitAll(register)
	cmd.PersistentFlags().VisitAll(register)
	if !cmd.HasSubCommands() && cmd.ValidArgs == nil && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = conn.completeArgument
	}
}

// flagFiles are the completions of the flags that take files of one kind.
var flagFiles = map[string]cobra.CompletionFunc{"config": configFiles, "nodes": files("csv"), "site": files("xml"), "plot": files("svg")}

func (c *connection) flagCompleter(flag *pflag.Flag) cobra.CompletionFunc {
	placeholder, _ := pflag.UnquoteUsage(flag)
	if complete, known := flagFiles[flag.Name]; known && placeholder != "HOSTS" {
		return complete
	}
	return c.completer(text.Pick(flag.Name == "partition", "PARTITION", placeholder))
}

func (c *connection) completeArgument(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	form := slices.DeleteFunc(strings.Fields(cmd.Use)[1:], func(word string) bool {
		return slices.Contains([]string{"[flags]", "--", "|"}, word)
	})
	at := len(args)
	if at >= len(form) && strings.Contains(cmd.Use, "...") {
		at = len(form) - 1
	}
	if at >= len(form) {
		return cobra.NoFileCompletions(cmd, args, typed)
	}
	placeholder := strings.Trim(form[at], "[].")
	switch {
	case placeholder == "FILE" && cmd.Parent().Name() == "config":
		return configFiles(cmd, args, typed)
	case placeholder == "NAME" && slices.Equal(args, []string{"node"}):
		placeholder = "NODE"
	}
	offers, directive := c.completer(placeholder)(cmd, args, typed)
	if placeholder == "REQUEST" {
		offers = slices.DeleteFunc(offers, func(id string) bool { return slices.Contains(args, id) })
	}
	return offers, directive
}

var configFiles = files("yaml", "yml", "json", "xml")

func (c *connection) completer(placeholder string) cobra.CompletionFunc {
	switch placeholder {
	case "QUEUE":
		return c.live(queueNames)
	case "QUEUE.KEY=VALUE":
		return followedBy(".", c.live(queueNames))
	case "PARTITION":
		return c.live(partitionNames)
	case "NODE":
		return c.live(nodeNames)
	case "HOSTS":
		return commaList(c.live(nodeNames))
	case "REQUEST", "REQUEST|ALLOCATION":
		return c.live(requestNames)
	case "BOOKING":
		return c.live(bookingNames)
	case "GROUPING":
		return oneOf(events.ByUser, events.ByQueue, events.ByLabel(""))
	case "MODE":
		return oneOf(events.ModeNone, events.ModeCordon, events.ModeDrain, events.ModeRemove)
	case "STATE":
		return oneOf(events.PhaseWaiting, events.PhaseRunning, events.PhaseFinished)
	case "OUTCOME":
		return oneOf(events.OutcomeCompleted, events.OutcomeFailed, events.OutcomeCancelled, events.OutcomeSkipped, events.OutcomeTimedOut, events.OutcomeLost, events.OutcomePreempted)
	case "VERDICT":
		return oneOf(events.VerdictBlocked, events.VerdictNeverFits, events.VerdictLimit, events.VerdictPreempting, events.VerdictDelayed, events.VerdictNoRoom, events.VerdictQueued)
	case "ROLE":
		return oneOf(access.User, access.Node, access.Watcher, access.Auditor, access.Admin)
	case "TOPIC":
		return oneOf("request", "allocation", "veto", "node", "cluster")
	case "FILE.xml":
		return files("xml")
	case "DIR":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case "FILE", "TRACE", "INPUTS", "DECISIONS", "SCRIPT", "COMMAND", "ARG":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	}
	if strings.Contains(placeholder, "|") && placeholder == strings.ToLower(placeholder) {
		return oneOf(strings.Split(placeholder, "|")...)
	}
	return cobra.NoFileCompletions
}

func files(extensions ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
}

func oneOf[S ~string](words ...S) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
		for _, word := range words {
			if strings.HasPrefix(string(word), typed) {
				offers = append(offers, string(word))
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

// followedBy completes the first part of a word, and leaves the cursor after a separator.
func followedBy(separator string, complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		offers, directive := complete(cmd, args, typed)
		for i := range offers {
			offers[i] += separator
		}
		return offers, directive | cobra.ShellCompDirectiveNoSpace
	}
}

// commaList completes the last item of a list.
func commaList(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		last := strings.LastIndex(typed, ",") + 1
		offers, directive := complete(cmd, args, typed[last:])
		for i := range offers {
			offers[i] = typed[:last] + offers[i]
		}
		return offers, directive
	}
}
