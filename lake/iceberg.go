package lake

import "github.com/plainrow/plainrow/internal/sink/table/iceberg/datafile"

func checkPartitioning(text string) error {
	_, err := datafile.ParsePartitioning(text)
	return err
}
