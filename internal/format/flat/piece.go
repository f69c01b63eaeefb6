package flat

const blockSize = 32

// piece is fixed text. A short one is copied as one block, which needs no call.
type piece struct {
	block [blockSize]byte
	text  []byte
}

func newPiece(text []byte) piece {
	p := piece{text: text}
	copy(p.block[:], text)
	return p
}

func (p *piece) appendTo(dst []byte) []byte {
	n := len(dst)
	if len(p.text) > len(p.block) || cap(dst)-n < len(p.block) {
		return append(dst, p.text...)
	}
	*(*[blockSize]byte)(dst[n : n+blockSize]) = p.block
	return dst[:n+len(p.text)]
}
