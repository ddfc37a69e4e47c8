package cli

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/script"
	"github.com/allot/allot/internal/script/slurm"
	"github.com/allot/allot/internal/text"
)

// scriptSetting is one flag of an #ALLOT line.
type scriptSetting struct{ place, flag, value string }

type scriptSettings []scriptSetting

// applyDirectives sets the flags that a script gives and the command line does not, and returns them.
func (f *commandFlags) applyDirectives(cmd *cobra.Command, s *script.Script) (scriptSettings, error) {
	settings, err := readSettings(cmd, s)
	if err != nil {
		return nil, err
	}
	flags := cmd.Flags()
	settings = slices.DeleteFunc(settings, func(setting scriptSetting) bool { return f.overrides(flags, setting) })
	limitGiven := flags.Changed("max-running")
	var errs []error
	for _, setting := range settings {
		if err := flags.Set(setting.flag, setting.value); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", setting.place, err))
		}
		if setting.flag == "array" && limitGiven {
			f.arrayLimit = 0
		}
	}
	return settings, errors.Join(errs...)
}

func readSettings(cmd *cobra.Command, s *script.Script) (settings scriptSettings, err error) {
	directives, err := s.Directives()
	errs := []error{err}
	for _, directive := range directives {
		err := parseDirective(cmd, directive.Words, func(flag *pflag.Flag, value string) error {
			setting := scriptSetting{s.Place(directive.Line), flag.Name, value}
			if i := slices.IndexFunc(settings, setting.contradicts); i >= 0 {
				return fmt.Errorf("--%s is given twice, here and at %s", setting.subject(), settings[i].place)
			}
			settings = append(settings, setting)
			return nil
		})
		if err != nil {
			errs = append(errs, s.Errorf(directive.Line, "%w", err))
		}
	}
	return settings, errors.Join(errs...)
}

// parseDirective passes each flag of a directive to take, and sets none.
func parseDirective(cmd *cobra.Command, words []string, take func(*pflag.Flag, string) error) error {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.AddFlagSet(cmd.Flags())
	err := flags.ParseAll(words, func(flag *pflag.Flag, value string) error {
		switch {
		case cmd.Root().PersistentFlags().Lookup(flag.Name) != nil || flag.Name == "help":
			return fmt.Errorf("--%s belongs on the command line", flag.Name)
		case strings.HasPrefix(value, "--"):
			return fmt.Errorf("--%s needs a value", flag.Name)
		}
		return take(flag, value)
	})
	if err == nil && flags.NArg() > 0 {
		return fmt.Errorf("%+q is not a flag; begin a flag with two hyphens and a comment with #, and quote a value that has spaces", flags.Arg(0))
	}
	return withSlurmHint(err, words, flags)
}

// withSlurmHint adds Allot's form of a flag among some words, if the error is that the flag is unknown, and sbatch has it.
func withSlurmHint(err error, words []string, flags *pflag.FlagSet) error {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	if !isUnknown {
		return err
	}
	flag := text.Pick(unknown.GetSpecifiedShortnames() == "", "--", "-") + unknown.GetSpecifiedName()
	at := slices.IndexFunc(words, func(word string) bool {
		return word == flag || strings.HasPrefix(word, flag+text.Pick(len(flag) > len("-c"), "=", ""))
	})
	for end := at + 1; at >= 0 && end <= min(at+2, len(words)); end++ { // its value may be the next word
		if equal := slurm.FlagsFor(words[at:end]); equal != nil {
			return fmt.Errorf("%w; that is Slurm's form of %s", err, text.Shell(equal...))
		}
	}
	return withFlagHint(err, flags)
}

// subject is what a setting is about: its flag, with the name in it if the flag can be repeated for several.
func (s scriptSetting) subject() string {
	if name := s.name(); name != "" {
		return s.flag + " " + name
	}
	return s.flag
}

func (s scriptSetting) name() string {
	if !slices.Contains([]string{"env", "label", "resource"}, s.flag) {
		return ""
	}
	name, _, _ := strings.Cut(s.value, "=")
	return strings.TrimSpace(name)
}

func (s scriptSetting) contradicts(other scriptSetting) bool {
	addsUp := slices.Contains([]string{"after", "constraint", "prefer-host", "prefer-rack"}, s.flag)
	return !addsUp && s.subject() == other.subject() && s.value != other.value
}

// overrides reports whether the command line sets what a setting does. No setting may have been applied yet.
func (f *commandFlags) overrides(flags *pflag.FlagSet, s scriptSetting) (overrides bool) {
	switch s.flag {
	case events.CPU, events.Memory, events.GPU, events.Disk:
		_, overrides = f.given.Resources[s.flag]
	case "resource":
		_, overrides = f.given.Resources[s.name()]
	case "env":
		_, overrides = f.env[s.name()]
	case "label":
		_, overrides = f.given.Labels[s.name()]
	case "constraint":
		c, err := parseConstraint(s.value)
		overrides = err == nil && slices.ContainsFunc(f.given.Constraints, func(given events.Constraint) bool { return sameRule(c, given) })
	case "count", "array":
		overrides = flags.Changed("count") || flags.Changed("array")
	case "max-running":
		overrides = flags.Changed(s.flag) || f.arrayLimit > 0
	default:
		overrides = flags.Changed(s.flag)
	}
	return overrides
}

// sameRule reports whether two constraints differ only in their values.
func sameRule(a, b events.Constraint) bool {
	return a.Attribute == b.Attribute && (a.In != nil) == (b.In != nil) && (a.NotIn != nil) == (b.NotIn != nil) &&
		(a.Exists != nil) == (b.Exists != nil) && a.Same == b.Same
}

// requestKeys has the key in a request of each flag that is named otherwise.
var requestKeys = map[string]string{
	"array": "indexes", "begin": "not_before", "time": "max_run", "requeue-at-time": "requeue_at_max_run", "max-running": "max_running",
	"max-wait": "max_wait", "label": "labels", "constraint": "constraints", "resource": "resources", "prefer-host": "prefer",
}

// blame adds the lines of the script that an error may come from. The server knows a request's keys, and not where they were set.
func (settings scriptSettings) blame(err error) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	for _, s := range settings {
		key := regexp.QuoteMeta(text.Pick(requestKeys[s.flag] != "", requestKeys[s.flag], s.flag))
		if regexp.MustCompile(`--` + s.flag + `\b|^rejected: .*\b` + key + `\b`).MatchString(message) {
			err = fmt.Errorf("%w\n%s gives --%s %s", err, s.place, s.flag, text.Shell(s.value))
		}
	}
	return err
}
