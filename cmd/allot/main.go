// Command allot runs an Allot cluster, and talks to one.
package main

import (
	"os"

	"github.com/allot/allot/internal/cli"
)

func main() { os.Exit(cli.Main()) }
