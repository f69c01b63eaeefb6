// Command plainrow turns database changes into plain rows.
package main

import (
	"os"

	"github.com/plainrow/plainrow/internal/cli"
)

func main() { os.Exit(cli.Main()) }
