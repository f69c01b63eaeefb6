package parquetfile

import (
	"bytes"
	"errors"
	"math"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// chunk is the finished pages of a column in the row group that is not yet written.
type chunk struct {
	pages      []page
	dictionary dictionary
	// indexedPages is how many pages use the dictionary. They come first.
	indexedPages int
	uncompressed int64
	statistics   statistics
}

type page struct {
	// data is the header and the compressed content.
	data       []byte
	firstRow   int
	statistics statistics
}

// pageIndexes are a chunk's ColumnIndex, which it may lack, and its OffsetIndex.
type pageIndexes struct{ bounds, offsets []byte }

// pageOverhead is about the memory that a page takes beside its data.
const pageOverhead = 200

// endPage compresses the page that is being filled, and returns how much memory the chunk has grown by.
func (c *column) endPage(e *pageEncoder, firstRow int) (int, error) {
	if len(c.values) > math.MaxInt32 {
		return 0, errPageSize
	}
	dictionary := &c.chunk.dictionary
	dictionaryBefore := len(dictionary.values)
	stats := c.countPage()
	if err := e.begin(c); err != nil {
		return 0, err
	}

	indexed := false
	present := int(stats.values - stats.nulls)
	if c.storage == asBytes && c.chunk.indexedPages == len(c.chunk.pages) {
		e.indexes, indexed = dictionary.index(e.indexes[:0], c.values, present)
	}
	encoding := format.Plain
	switch {
	case indexed:
		encoding = dictionaryEncoding
		c.chunk.indexedPages++
		stats.min, stats.max = dictionary.bounds(e.indexes)
		if err := e.addIndexes(dictionary.size()); err != nil {
			return 0, err
		}
	case c.storage == asBool:
		c.findBounds(&stats)
		e.addBooleans(c.values)
	default:
		c.findBounds(&stats)
		e.content = append(e.content, c.values...)
	}
	stats.min = bytes.Clone(stats.min[:min(len(stats.min), exactBytes+1)])
	stats.max = bytes.Clone(stats.max[:min(len(stats.max), exactBytes+1)])

	data, uncompressed, err := e.end(format.PageHeader{
		Type: format.DataPage,
		DataPageHeader: thrift.New(format.DataPageHeader{
			NumValues:               int32(stats.values),
			Encoding:                encoding,
			DefinitionLevelEncoding: format.RLE,
			RepetitionLevelEncoding: format.RLE,
			Statistics:              format.Statistics{NullCount: stats.nulls},
		}),
	})
	if err != nil {
		return 0, err
	}
	c.chunk.pages = append(c.chunk.pages, page{data: data, firstRow: firstRow, statistics: stats})
	c.chunk.uncompressed += uncompressed
	c.merge(&c.chunk.statistics, &stats)
	c.emptyPage()
	return len(data) + len(stats.min) + len(stats.max) + pageOverhead + len(dictionary.values) - dictionaryBefore, nil
}

var errPageSize = errors.New("a value is too large for a Parquet page, which holds 2 GB")

// endChunk writes the pages, and describes them in metadata.
func (c *column) endChunk(out *output, e *pageEncoder, metadata *format.ColumnMetaData) (pageIndexes, error) {
	start := out.offset
	*metadata = format.ColumnMetaData{
		Type:         c.element.Type.V,
		PathInSchema: c.path,
		Codec:        e.codec.id(),
		NumValues:    c.chunk.statistics.values,
		Statistics:   c.footerStatistics(&c.chunk.statistics),
	}
	c.chunk.listEncodings(metadata)
	if c.chunk.indexedPages > 0 {
		metadata.DictionaryPageOffset = start
		if err := c.chunk.writeDictionary(out, e); err != nil {
			return pageIndexes{}, err
		}
	}
	metadata.DataPageOffset = out.offset
	var offsets format.OffsetIndex
	for _, p := range c.chunk.pages {
		offsets.PageLocations = append(offsets.PageLocations, format.PageLocation{
			Offset:             out.offset,
			CompressedPageSize: int32(len(p.data)),
			FirstRowIndex:      int64(p.firstRow),
		})
		out.write(p.data)
	}
	metadata.TotalCompressedSize = out.offset - start
	metadata.TotalUncompressedSize = c.chunk.uncompressed

	var indexes pageIndexes
	var err error
	if indexes.offsets, err = thrift.Marshal(&thrift.CompactProtocol{}, &offsets); err != nil {
		return indexes, err
	}
	if bounds := c.columnIndex(); bounds != nil {
		indexes.bounds, err = thrift.Marshal(&thrift.CompactProtocol{}, bounds)
	}
	c.size += metadata.TotalCompressedSize
	c.merge(&c.total, &c.chunk.statistics)
	c.chunk = chunk{}
	return indexes, err
}

func (k *chunk) writeDictionary(out *output, e *pageEncoder) error {
	e.content = append(e.content[:0], k.dictionary.values...)
	data, uncompressed, err := e.end(format.PageHeader{
		Type: format.DictionaryPage,
		DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{
			NumValues: int32(k.dictionary.size()),
			Encoding:  dictionaryEncoding,
		}),
	})
	k.uncompressed += uncompressed
	out.write(data)
	return err
}

// listEncodings lets a reader know whether the dictionary has all the values, and so can rule out a row group.
func (k *chunk) listEncodings(metadata *format.ColumnMetaData) {
	count := func(pageType format.PageType, encoding format.Encoding, pages int) {
		stats := format.PageEncodingStats{PageType: pageType, Encoding: encoding, Count: int32(pages)}
		metadata.EncodingStats = append(metadata.EncodingStats, stats)
	}
	metadata.Encoding = append(metadata.Encoding, format.RLE)
	if k.indexedPages > 0 {
		metadata.Encoding = append(metadata.Encoding, dictionaryEncoding)
		count(format.DictionaryPage, dictionaryEncoding, 1)
		count(format.DataPage, dictionaryEncoding, k.indexedPages)
	}
	if plainPages := len(k.pages) - k.indexedPages; plainPages > 0 {
		metadata.Encoding = append(metadata.Encoding, format.Plain)
		count(format.DataPage, format.Plain, plainPages)
	}
}
