package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/allot/allot/client"
	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/script"
	"github.com/allot/allot/internal/script/slurm"
	"github.com/allot/allot/internal/text"
)

// stdinScript is the name of a script that comes from standard input.
const stdinScript = "stdin"

func batchCommand(conn *connection) *cobra.Command {
	flags := runFlags{detach: true, inputFlags: inputFlags{noInput: true}}
	cmd := &cobra.Command{
		Use:   "batch [flags] SCRIPT [ARG...]",
		Short: "Submit a script, with its output in a file, and print the request's id",
		Long: `Submit a script, with its output in a file, and print the request's id.

The script is stored as it is now, and - reads it from standard input. It runs once in each
allocation, in the current folder, by its #! line or else with /bin/sh. Its output is appended to
allot-ID.out, or with several allocations to allot-ID-INDEX.out. With --output '' there is no file.

Lines such as "#ALLOT --gpu 1 --time 2h", before the first command, give flags. The command line
overrides them. A script with #SBATCH lines is refused, with the lines to use instead.

Flags come before SCRIPT, and what follows it is the script's. If that has one of Allot's flags,
put -- right after SCRIPT to show that you mean it for the script.`,
		Example: `  allot batch train.sh
  allot batch --array 0-99%8 --output 'logs/%r-%i.out' trial.sh --lr 0.1
  allot batch --after "$(allot batch prepare.sh)" train.sh -- --output model.pt`,
		RunE: action(func(cmd *cobra.Command, args []string) error {
			request, settings, err := flags.scriptRequest(cmd, args)
			if err == nil {
				err = conn.withClientOnceServed(func(cluster *client.Client) error { return flags.run(cmd, cluster, request) })
			}
			return settings.blame(err)
		}),
	}
	flags.add(cmd)
	cmd.Flag("json").Usage = "print the decisions as JSON lines, in place of the id"
	cmd.Flags().BoolP("detach", "d", true, "batch always does")
	cmd.Flag("detach").Hidden = true // it lets the flags of a run be used as they are
	cmd.Flags().SetInterspersed(false)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return withSlurmHint(err, os.Args, cmd.Flags()) })
	return cmd
}

// scriptRequest returns the request to run a script, and the settings that it took from the script.
func (f *commandFlags) scriptRequest(cmd *cobra.Command, args []string) (request events.Request, settings scriptSettings, err error) {
	if len(args) == 0 {
		return request, nil, usagef("say which script to run, or - for standard input; the form is: %s", cmd.UseLine())
	}
	arguments, err := scriptArguments(cmd, args)
	if err != nil {
		return request, nil, err
	}
	s, err := readScript(cmd, args[0])
	if err != nil {
		return request, nil, err
	}
	if err := checkForOtherSchedulers(cmd, s); err != nil {
		return request, nil, err
	}
	if settings, err = f.applyDirectives(cmd, s); err != nil {
		return request, nil, err
	}
	if !cmd.Flags().Changed("output") && !f.inTemporaryFolder() {
		f.output = text.Pick(f.given.Size() > 1 || f.given.Indexes != "", "allot-%r-%i.out", "allot-%r.out")
	}
	request, err = f.commandRequest(cmd, events.Command{Script: s.Text, Argv: append([]string{s.Name}, arguments...)})
	return request, settings, err
}

// scriptArguments returns what follows the script's name. One of Allot's flags there could be meant for either, so it needs a -- before it.
func scriptArguments(cmd *cobra.Command, args []string) ([]string, error) {
	name, arguments := args[0], args[1:]
	if cmd.ArgsLenAtDash() == 0 {
		return arguments, nil
	}
	if len(arguments) > 0 && arguments[0] == "--" {
		return arguments[1:], nil
	}
	for _, argument := range arguments {
		if argument == "--" {
			break
		}
		if flag, _, _ := strings.Cut(argument, "="); strings.HasPrefix(flag, "--") && cmd.Flags().Lookup(flag[2:]) != nil {
			return nil, usagef("%s comes after the script, so it could be Allot's or the script's.\n"+
				"For Allot, put it before %s. For the script, put -- right after %[2]s", flag, name)
		}
	}
	return arguments, nil
}

func readScript(cmd *cobra.Command, path string) (*script.Script, error) {
	if path == "-" {
		if term.IsTerminal(int(os.Stdin.Fd())) {
			notef(cmd, "allot: type the script, and end it with Ctrl-D")
		}
		return script.Read(stdinScript, cmd.InOrStdin())
	}
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no script %s; to submit a command, use 'allot run --detach -- COMMAND'", path)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return script.Read(path, file)
}

// checkForOtherSchedulers refuses a script with #SBATCH lines. It only warns of other traces, since a script may use them where they exist.
func checkForOtherSchedulers(cmd *cobra.Command, s *script.Script) error {
	leftovers := slurm.Leftovers(s)
	if advice := slurm.Translate(s); advice != nil {
		message := fmt.Sprintf("%s was not submitted, since it has #SBATCH lines. Use these in their place:\n\n%s",
			s.Name, strings.Join(text.Mapped(advice, slurm.Advice.String), "\n"))
		if len(leftovers) > 0 {
			message += "\n\nThen change these:\n" + strings.Join(leftovers, "\n")
		}
		return errors.New(message)
	}
	for _, warning := range append(leftovers, s.ForeignDirective()) {
		if warning != "" {
			notef(cmd, "allot: %s", warning)
		}
	}
	return nil
}
