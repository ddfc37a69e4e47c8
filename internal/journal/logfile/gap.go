package logfile

import "fmt"

// Gap is the error for a file whose seq skips some inputs. No export does, and every later figure would be wrong.
type Gap struct {
	First, Last uint64
	// Before is the line that comes in their place.
	Before Place
}

// Missing names the inputs, as in "inputs 4 to 6 are missing".
func (g Gap) Missing() string {
	if g.First == g.Last {
		return fmt.Sprintf("input %d is missing", g.First)
	}
	return fmt.Sprintf("inputs %d to %d are missing", g.First, g.Last)
}

func (g Gap) Error() string {
	cause := "lines were removed, or are out of order"
	if g.First == 1 {
		cause = "a log starts with seq 1 or with a checkpoint, so the file has lost its start"
	}
	return fmt.Sprintf("%s before this line: %s. Export the log again or, if you wrote the file yourself, leave out seq", g.Missing(), cause)
}
