package flat

import (
	"slices"

	"github.com/plainrow/plainrow/change"
)

// flag is a boolean's key with false, and with true.
type flag [2]piece

// flagRuns gives each boolean column its flag and those of the booleans right after it. One with a long name has none.
func flagRuns(columns []change.Column, keys [][]byte) [][]flag {
	isFlag := func(i int) bool { return columns[i].Type.Kind == change.Bool && len(keys[i])+len("false") <= blockSize }
	runs := make([][]flag, len(columns))
	for i := 0; i < len(columns); i++ {
		var run []flag
		for ; i < len(columns) && isFlag(i); i++ {
			key := string(keys[i])
			run = append(run, flag{newPiece([]byte(key + "false")), newPiece([]byte(key + "true"))})
		}
		for n := range run {
			runs[i-len(run)+n] = run[n:]
		}
	}
	return runs
}

// appendFlags stops at a value that is not plainly present, and counts those before it.
// Its loop has no call, and so stays in registers.
func appendFlags(dst []byte, flags []flag, row []change.Value) (_ []byte, n int) {
	dst = slices.Grow(dst, len(flags)*blockSize)
	row = row[:len(flags)]
	at := len(dst)
	room := dst[:cap(dst)]
	for ; n < len(flags) && row[n].State == change.Present && !row[n].Reread; n++ {
		p := &flags[n][min(uint64(row[n].Int), 1)]
		*(*[blockSize]byte)(room[at : at+blockSize]) = p.block
		at += len(p.text)
	}
	return room[:at], n
}
