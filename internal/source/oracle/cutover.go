package oracle

import (
	"errors"

	"github.com/plainrow/plainrow/internal/source"
)

// offsetAsPosition turns a start from Debezium's offset into one at an SCN, and leaves any other as it is.
// Debezium itself goes on from that SCN, so all that it has not delivered is committed later. Its commit_scn is
// not used, since each redo thread has its own. The commits between the two are therefore repeated.
func offsetAsPosition(start source.Start) (source.Start, error) {
	if start.Mode != source.StartDebezium {
		return start, nil
	}
	offset, err := start.DebeziumOffset()
	if err != nil {
		return start, err
	}
	if CheckPosition(offset.SCN.String()) != nil {
		return start, errors.New("--start debezium: the offset has no scn, so it is not of a connector for Oracle")
	}
	return source.Start{Mode: source.StartPosition, Position: offset.SCN.String()}, nil
}
