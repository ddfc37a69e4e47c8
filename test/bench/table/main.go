// Table reads the output of the benchmarks, and prints the tables of docs/performance.md and a calibration of the machine.
// It copies its input to standard error, and fails if a benchmark failed.
package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "table:", err)
		os.Exit(1)
	}
}

func run() error {
	measured, err := parse(io.TeeReader(os.Stdin, os.Stderr))
	if err != nil {
		return err
	}
	const calibration = "head -c 1G /dev/zero | sha256sum"
	command := exec.Command("sh", "-c", calibration)
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", calibration, err)
	}
	fmt.Printf("\nCalibration: `%s` takes %.1f s of user time on this machine.\n", calibration, command.ProcessState.UserTime().Seconds())
	for _, t := range measured.tables() {
		fmt.Print("\n", t)
	}
	return nil
}
