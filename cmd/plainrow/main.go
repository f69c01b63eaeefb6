// Command plainrow turns database changes into plain rows.
package main

import (
	"os"

	"github.com/plainrow/plainrow/internal/cli"
	_ "github.com/plainrow/plainrow/lake" // Iceberg, S3 and Parquet
)

func main() { os.Exit(cli.Main()) }
