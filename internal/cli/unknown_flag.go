package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/pflag"
)

// otherWords are other schedulers' names for our flags.
var otherWords = map[string]string{"ram": "memory", "cores": "cpu", "vcores": "cpu", "ncpus": "cpu", "ngpus": "gpu"}

// withFlagHint adds the flag that was probably meant, if the error is that a flag is unknown.
func withFlagHint(err error, flags *pflag.FlagSet) error {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	if !isUnknown || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	if meant := nearestFlag(strings.ToLower(unknown.GetSpecifiedName()), flags); meant != "" {
		return fmt.Errorf("%w; did you mean --%s?", err, meant)
	}
	return err
}

// nearestFlag returns the flag that is nearest among those that begin like typed or are a slip away from it, or "".
func nearestFlag(typed string, flags *pflag.FlagSet) (nearest string) {
	if flags.Lookup(otherWords[typed]) != nil {
		return otherWords[typed]
	}
	least := 0
	flags.VisitAll(func(f *pflag.Flag) {
		distance := levenshtein.ComputeDistance(typed, f.Name)
		alike := strings.HasPrefix(f.Name, typed) || strings.HasPrefix(typed, f.Name) || distance <= len(f.Name)/3
		if alike && !f.Hidden && (nearest == "" || distance < least) {
			nearest, least = f.Name, distance
		}
	})
	return nearest
}
