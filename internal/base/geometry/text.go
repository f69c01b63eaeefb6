// Package geometry converts between well-known binary and well-known text.
package geometry

import (
	"math"
	"strconv"

	"github.com/plainrow/plainrow/internal/base/cursor"
)

const (
	point = iota + 1
	lineString
	polygon
	multiPoint
	multiLineString
	multiPolygon
	collection

	deepestCollection = 100
)

var shapeNames = [...]string{
	"", "POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION",
}

// wkb writes well-known binary as well-known text.
type wkb struct {
	cursor.Cursor
	out       []byte
	srid      uint64
	bigEndian bool
	unknown   bool
}

// AppendText appends a geometry with SRID=n; in front unless n is 0, and reports whether data was one.
func AppendText(dst []byte, srid uint32, data []byte) ([]byte, bool) {
	g := wkb{Cursor: cursor.New(data), out: dst, srid: uint64(srid)}
	g.geometry(0, 0)
	if g.failed() || g.Len() > 0 {
		return dst, false
	}
	return g.out, true
}

func (g *wkb) failed() bool { return g.unknown || g.Err() != nil }

func (g *wkb) number(size int) uint64 {
	if g.bigEndian {
		return g.Big(size)
	}
	return g.Little(size)
}

// geometry names its shape unless the shape is implied.
func (g *wkb) geometry(implied uint64, depth int) {
	g.bigEndian = g.Byte() == 0
	const hasSRID = 0x20000000 // in PostGIS's extended form
	shape := g.number(4)
	if shape&hasSRID != 0 && depth == 0 && implied == 0 {
		shape, g.srid = shape&^hasSRID, g.number(4)
	}
	if g.srid != 0 {
		g.out, g.srid = append(strconv.AppendUint(append(g.out, "SRID="...), g.srid, 10), ';'), 0
	}
	if shape < point || shape > collection || implied != 0 && shape != implied || depth > deepestCollection {
		g.unknown = true
		return
	}
	if implied == 0 {
		g.out = append(g.out, shapeNames[shape]...)
	}
	g.body(shape, depth)
}

func (g *wkb) body(shape uint64, depth int) {
	count := uint64(1)
	if shape != point {
		count = g.number(4)
	}
	if count == 0 {
		g.out = append(g.out, " EMPTY"...)
		return
	}
	for separator := byte('('); count > 0 && !g.failed(); count, separator = count-1, ',' {
		g.out = append(g.out, separator)
		switch shape {
		case point, lineString:
			g.coordinate()
			g.out = append(g.out, ' ')
			g.coordinate()
		case polygon:
			g.body(lineString, depth)
		case collection:
			g.geometry(0, depth+1)
		default:
			g.geometry(shape-multiPoint+point, depth)
		}
	}
	g.out = append(g.out, ')')
}

func (g *wkb) coordinate() {
	f, notation := math.Float64frombits(g.number(8)), byte('f')
	if size := math.Abs(f); size != 0 && (size < 1e-15 || size >= 1e15) {
		notation = 'e'
	}
	g.out = strconv.AppendFloat(g.out, f, notation, -1, 64)
}
