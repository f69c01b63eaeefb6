package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"
)

// mostEntries bounds the memory that a damaged count can ask for. Writers stay far below it.
const mostEntries = 1 << 27

// pages decodes the pages of a column, one at a time.
type pages struct {
	physical format.Type
	width    int
	// defined is the definition level of a value that is not NULL.
	defined byte
	isList  bool

	source *window
	// place is what is left of the chunk.
	place chunkPlace

	// entries counts the values of the page, with the NULLs and the empty arrays.
	entries                  int
	definitions, repetitions []byte
	// The values are entries of the dictionary if indexed is set.
	indexed            bool
	indexes            []uint32
	values, dictionary plainValues

	content, dictionaryContent []byte
}

func (p *pages) beginChunk(source *window, place chunkPlace, rows int64) {
	if !p.isList {
		place.values = min(place.values, rows)
	}
	p.source = source
	p.place = place
	p.entries = 0
	p.dictionary.count = 0
}

// plain returns a value of the page by its number among those that are not NULL.
func (p *pages) plain(number int) []byte {
	if p.indexed {
		return p.dictionary.at(int(p.indexes[number]), p.width)
	}
	return p.values.at(number, p.width)
}

// nextPage decodes the page that has the entry so far ahead, and returns how many entries it has passed over.
func (p *pages) nextPage(ahead int64) (skipped int64, err error) {
	for {
		header, err := p.nextHeader()
		if err != nil {
			return 0, err
		}
		start := p.place.start
		p.place.start += int64(header.CompressedPageSize)

		var entries int64
		switch header.Type {
		case format.DictionaryPage:
			if err := p.readDictionary(header, start); err != nil {
				return 0, err
			}
			continue
		case format.DataPage:
			entries = int64(header.DataPageHeader.V.NumValues)
		case format.DataPageV2:
			entries = int64(header.DataPageHeaderV2.V.NumValues)
		default:
			return 0, damaged("a page is of an unknown type")
		}
		if entries < 0 || entries > min(p.place.values, mostEntries) {
			return 0, damaged("a page has too many values")
		}
		p.place.values -= entries
		if skipped+entries > ahead {
			p.entries = int(entries)
			return skipped, p.readData(header, start)
		}
		skipped += entries
	}
}

// nextHeader tries ever more bytes, because nothing tells how long a header is.
func (p *pages) nextHeader() (*format.PageHeader, error) {
	left := p.place.end - p.place.start
	if left <= 0 {
		return nil, damaged("a column has too few rows")
	}
	for size := min(left, 256); ; size = min(left, 16*size) {
		data, err := p.source.read(p.place.start, size)
		if err != nil {
			return nil, err
		}
		size = min(int64(len(data)), left)
		header := new(format.PageHeader)
		n, err := decodeThrift(data[:size], header)
		if err != nil && size < left {
			continue
		}
		if err != nil {
			return nil, err
		}
		p.place.start += int64(n)
		stored, content := int64(header.CompressedPageSize), int64(header.UncompressedPageSize)
		if stored < 0 || stored > left-int64(n) || content < 0 || content > p.place.uncompressed {
			return nil, damaged("a page has the wrong size")
		}
		return header, nil
	}
}

func (p *pages) readStored(header *format.PageHeader, start int64) ([]byte, error) {
	data, err := p.source.read(start, int64(header.CompressedPageSize))
	if err != nil {
		return nil, err
	}
	data = data[:header.CompressedPageSize]
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(data) {
		return nil, damaged("a page has the wrong checksum")
	}
	return data, nil
}

func (p *pages) readDictionary(header *format.PageHeader, start int64) error {
	stored, err := p.readStored(header, start)
	if err != nil {
		return err
	}
	p.dictionaryContent, err = decompress(p.place.codec, p.dictionaryContent, stored, int(header.UncompressedPageSize))
	if err != nil {
		return err
	}
	details := &header.DictionaryPageHeader.V
	if details.NumValues < 0 || details.Encoding != format.Plain && details.Encoding != dictionaryEncoding {
		return damaged("a dictionary is not valid")
	}
	return p.dictionary.decode(p.dictionaryContent, format.Plain, p.physical, p.width, int(details.NumValues))
}

func (p *pages) readData(header *format.PageHeader, start int64) error {
	stored, err := p.readStored(header, start)
	if err != nil {
		return err
	}
	if header.Type == format.DataPageV2 {
		return p.decodeV2(&header.DataPageHeaderV2.V, stored, int(header.UncompressedPageSize))
	}
	return p.decodeV1(&header.DataPageHeader.V, stored, int(header.UncompressedPageSize))
}

// decodeV1 reads a page whose levels are compressed with the values, and have their lengths in front.
func (p *pages) decodeV1(header *format.DataPageHeader, stored []byte, size int) (err error) {
	if p.content, err = decompress(p.place.codec, p.content, stored, size); err != nil {
		return err
	}
	if p.isList && header.RepetitionLevelEncoding != format.RLE ||
		p.defined > 0 && header.DefinitionLevelEncoding != format.RLE {
		return errors.New("plainrow reads only Parquet levels in the RLE encoding")
	}
	rest := p.content
	var repetitions, definitions []byte
	if p.isList {
		if repetitions, rest, err = cutCounted(rest); err != nil {
			return err
		}
	}
	if p.defined > 0 {
		if definitions, rest, err = cutCounted(rest); err != nil {
			return err
		}
	}
	return p.decodeParts(repetitions, definitions, rest, header.Encoding)
}

// decodeV2 reads a page whose levels are not compressed.
func (p *pages) decodeV2(header *format.DataPageHeaderV2, stored []byte, size int) (err error) {
	middle := int(header.RepetitionLevelsByteLength)
	end := middle + int(header.DefinitionLevelsByteLength)
	if middle < 0 || end < middle || end > min(len(stored), size) {
		return errCutShort()
	}
	codec := p.place.codec
	if compressed, said := header.IsCompressed.Get(); said && !compressed {
		codec = format.Uncompressed
	}
	if p.content, err = decompress(codec, p.content, stored[end:], size-end); err != nil {
		return err
	}
	return p.decodeParts(stored[:middle], stored[middle:end], p.content, header.Encoding)
}

func (p *pages) decodeParts(repetitions, definitions, values []byte, encoding format.Encoding) (err error) {
	if p.isList {
		if p.repetitions, err = decodeRuns(p.repetitions, repetitions, 1, p.entries, 2); err != nil {
			return err
		}
	}
	present := p.entries
	if p.defined > 0 {
		p.definitions, err = decodeRuns(p.definitions, definitions, bits.Len8(p.defined), p.entries, int(p.defined)+1)
		if err != nil {
			return err
		}
		present = bytes.Count(p.definitions, []byte{p.defined})
	}
	p.indexed = encoding == dictionaryEncoding || encoding == format.RLEDictionary
	switch {
	case present == 0:
		return nil
	case !p.indexed:
		return p.values.decode(values, encoding, p.physical, p.width, present)
	case len(values) == 0:
		return errCutShort()
	}
	p.indexes, err = decodeRuns(p.indexes, values[1:], int(values[0]), present, p.dictionary.count)
	return err
}

func errCutShort() error { return damaged("a page is cut short") }

// cutCounted splits off bytes that have their length in front.
func cutCounted(data []byte) (counted, rest []byte, err error) {
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return nil, nil, errCutShort()
	}
	counted, rest = nextBytes(data)
	return counted, rest, nil
}
