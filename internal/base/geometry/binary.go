package geometry

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
)

// wkt writes what AppendText gave as little-endian well-known binary.
type wkt struct {
	rest, out []byte
}

// Binary is the inverse of AppendText, on whose output alone it works.
func Binary(text []byte) (srid uint32, data []byte) {
	if prefix, rest, has := bytes.Cut(text, []byte(";")); has {
		n, _ := strconv.ParseUint(string(prefix[len("SRID="):]), 10, 32)
		srid, text = uint32(n), rest
	}
	g := wkt{rest: text}
	g.geometry(0)
	return srid, g.out
}

// token takes the text up to the next mark.
func (g *wkt) token() (text string) {
	end := bytes.IndexAny(g.rest, " ,()")
	text, g.rest = string(g.rest[:end]), g.rest[end:]
	return text
}

func (g *wkt) geometry(shape int) {
	if shape == 0 {
		shape = slices.Index(shapeNames[:], g.token())
	}
	g.out = binary.LittleEndian.AppendUint32(append(g.out, 1), uint32(shape))
	g.body(shape)
}

func (g *wkt) body(shape int) {
	countAt, count, empty := len(g.out), uint32(0), false
	if shape != point {
		g.out = append(g.out, 0, 0, 0, 0)
	}
	if g.rest, empty = bytes.CutPrefix(g.rest, []byte(" EMPTY")); empty {
		return
	}
	for ; g.rest[0] != ')'; count++ {
		g.rest = g.rest[1:]
		switch shape {
		case point, lineString:
			g.coordinate()
			g.rest = g.rest[1:]
			g.coordinate()
		case polygon:
			g.body(lineString)
		case collection:
			g.geometry(0)
		default:
			g.geometry(shape - multiPoint + point)
		}
	}
	g.rest = g.rest[1:]
	if shape != point {
		binary.LittleEndian.PutUint32(g.out[countAt:], count)
	}
}

func (g *wkt) coordinate() {
	f, _ := strconv.ParseFloat(g.token(), 64)
	g.out = binary.LittleEndian.AppendUint64(g.out, math.Float64bits(f))
}
