package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/allot/allot/events"
	"github.com/allot/allot/internal/text"
)

// report prints an error. It is escaped, since it may quote arguments or the contents of files.
func report(cmd *cobra.Command, err error) {
	prefix := "allot: "
	for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
		fmt.Fprintln(cmd.ErrOrStderr(), prefix+text.Safe(strings.ReplaceAll(line, "\t", "  ")))
		prefix = ""
	}
}

// notef prints a message that is not a result, on stderr.
func notef(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), text.Safe(fmt.Sprintf(format, args...)))
}

func newLogger(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}

// show prints a result.
func show(cmd *cobra.Command, result string) error {
	_, err := io.WriteString(cmd.OutOrStdout(), result)
	return err
}

// showResult prints a result as JSON if that was asked for, and otherwise as text.
func showResult(cmd *cobra.Command, asJSON bool, result any, format func() string) error {
	if !asJSON {
		return show(cmd, format())
	}
	data, err := json.MarshalIndent(result, "", "  ")
	if err != nil {
		return err
	}
	return show(cmd, text.SafeJSON(data)+"\n")
}

// showList is showResult for a list that may be very long. It holds the JSON of only one row at a time.
func showList[Row any](cmd *cobra.Command, asJSON bool, rows []Row, format func() string) error {
	if !asJSON || len(rows) == 0 {
		return showResult(cmd, asJSON, rows, format)
	}
	out := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
	for i := range rows {
		data, err := json.MarshalIndent(&rows[i], "  ", "  ")
		if err != nil {
			return err
		}
		fmt.Fprint(out, text.Pick(i == 0, "[", ","), "\n  ", text.SafeJSON(data))
	}
	fmt.Fprint(out, "\n]\n")
	return out.Flush() // it repeats any earlier error
}

// writeEach streams results. If there is an error, the results before it are still printed.
func writeEach[T any](cmd *cobra.Command, items iter.Seq2[T, error], write func(io.Writer, T) error) error {
	out := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
	for item, err := range items {
		if err != nil {
			return errors.Join(err, out.Flush())
		}
		if err := write(out, item); err != nil {
			return err
		}
	}
	return out.Flush()
}

func writeDecisions(w io.Writer, decisions []events.Decision) error {
	for _, d := range decisions {
		line, err := d.MarshalJSON()
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(w, text.SafeJSON(line)); err != nil {
			return err
		}
	}
	return nil
}
