package stdout

import (
	"bytes"
	"testing"

	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/testenv/contract"
)

func TestContract(t *testing.T) {
	contract.Writer(t, func(t *testing.T) contract.Output {
		stream := new(bytes.Buffer)
		destination, err := Parse("-", sink.Options{Format: contract.Format, Stdout: stream})
		if err != nil {
			t.Fatal(err)
		}
		visible := func() []int { return contract.IDs(t, stream.Bytes()) }
		return contract.Output{Destination: destination, Visible: visible, MayRepeat: true}
	})
}
