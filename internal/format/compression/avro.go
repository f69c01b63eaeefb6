package compression

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
)

const (
	avroMagic      = "Obj\x01"
	avroMarkerSize = 16
	// avroBlockSize is enough to compress well, and lets readers split a file.
	avroBlockSize = 256 << 10
)

var errAvroDamaged = errors.New("it is not a whole Avro file")

// avroCodec rewrites a container file that has none.
type avroCodec struct {
	name   string
	append func(dst, block []byte) []byte
}

// compress joins small blocks into larger ones.
func (c avroCodec) compress(to io.Writer, from io.Reader) error {
	in := bufio.NewReaderSize(from, 64<<10)
	header, err := c.readHeader(in)
	if err != nil {
		return err
	}
	if _, err := to.Write(header); err != nil {
		return err
	}
	marker := header[len(header)-avroMarkerSize:]
	var records bytes.Buffer
	var packed, block []byte
	for {
		count, err := readBlocks(&records, in, marker)
		if count == 0 || err != nil {
			return err
		}
		packed = c.append(packed[:0], records.Bytes())
		block = appendSized(binary.AppendVarint(block[:0], count), packed)
		block = append(block, marker...)
		if _, err := to.Write(block); err != nil {
			return err
		}
	}
}

// readHeader returns the file's header, with this codec in it.
func (c avroCodec) readHeader(in *bufio.Reader) ([]byte, error) {
	if err := expect(in, []byte(avroMagic)); err != nil {
		return nil, err
	}
	entries, err := binary.ReadVarint(in)
	if err != nil {
		return nil, cutShort(err)
	}
	header := binary.AppendVarint([]byte(avroMagic), entries)
	for range entries {
		var key, value bytes.Buffer
		if err := errors.Join(readSized(&key, in), readSized(&value, in)); err != nil {
			return nil, err
		}
		header = appendSized(header, key.Bytes())
		if key.String() == "avro.codec" {
			header = appendSized(header, []byte(c.name))
		} else {
			header = appendSized(header, value.Bytes())
		}
	}
	end := make([]byte, 1+avroMarkerSize) // the end of the entries, and the marker
	_, err = io.ReadFull(in, end)
	return append(header, end...), cutShort(err)
}

// readBlocks replaces records with those of the next blocks, and counts them.
func readBlocks(records *bytes.Buffer, in *bufio.Reader, marker []byte) (total int64, _ error) {
	records.Reset()
	for records.Len() < avroBlockSize {
		count, err := binary.ReadVarint(in)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return 0, cutShort(err)
		}
		if err := readSized(records, in); err != nil {
			return 0, err
		}
		if err := expect(in, marker); err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}

func readSized(into *bytes.Buffer, in *bufio.Reader) error {
	size, err := binary.ReadVarint(in)
	if err != nil {
		return cutShort(err)
	}
	_, err = io.CopyN(into, in, size)
	return cutShort(err)
}

func expect(in *bufio.Reader, want []byte) error {
	got, err := in.Peek(len(want))
	if err != nil {
		return cutShort(err)
	}
	if !bytes.Equal(got, want) {
		return errAvroDamaged
	}
	_, err = in.Discard(len(want))
	return err
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errAvroDamaged
	}
	return err
}

func appendSized(dst, data []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(data))), data...)
}

func appendDeflate(dst, block []byte) []byte {
	writer, reused := deflateWriters.Get().(*flate.Writer)
	if !reused {
		writer, _ = flate.NewWriter(nil, flate.DefaultCompression) // the level is valid
	}
	defer deflateWriters.Put(writer)
	out := bytes.NewBuffer(dst)
	writer.Reset(out)
	_, _ = writer.Write(block) // a buffer takes all
	_ = writer.Close()
	return out.Bytes()
}

// appendSnappy ends with a checksum of the plain bytes, as Avro asks.
func appendSnappy(dst, block []byte) []byte {
	dst = append(dst, s2.EncodeSnappy(nil, block)...)
	return binary.BigEndian.AppendUint32(dst, crc32.ChecksumIEEE(block))
}

func appendZstd(dst, block []byte) []byte {
	writer := takeZstd()
	defer zstdWriters.Put(writer)
	return writer.EncodeAll(block, dst)
}
