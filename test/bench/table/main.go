// Benchtable reads the output of the benchmarks, and prints it as tables in Markdown,
// beside the targets, the peer's stated figures and a calibration of the machine.
// It passes on what it reads to standard error, and fails if a benchmark did.
package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// peerCalibration is what the calibration took on the machine that the peer's figures are from.
const peerCalibration = 2800 * time.Millisecond

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "benchtable:", err)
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
	took := command.ProcessState.UserTime()
	fmt.Printf("\nCalibration: `%s` takes %.1f s of user time here, and took %.1f s beside YuniKorn. No figure is scaled.\n",
		calibration, took.Seconds(), peerCalibration.Seconds())
	return measured.print(os.Stdout)
}
