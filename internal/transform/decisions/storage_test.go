package decisions

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
)

func loaded(t *testing.T, whole, recent []byte) *Store {
	t.Helper()
	d := new(Store)
	if err := d.LoadParts(whole, recent); err != nil {
		t.Fatal(err)
	}
	return d
}

func saveParts(t *testing.T, d *Store) (whole, recent []byte) {
	t.Helper()
	whole, recent, err := d.SaveParts()
	if err != nil {
		t.Fatal(err)
	}
	return whole, recent
}

func TestPartsHoldEveryDecision(t *testing.T) {
	rng, d := rand.New(rand.NewPCG(1, 1)), loaded(t, nil, nil)
	for step := range 6000 {
		table := fmt.Sprint("db.t", rng.IntN(3*keptDropped))
		switch rng.IntN(7) {
		case 0:
			d.SetFlag(table, fmt.Sprint("c", rng.IntN(3)), rng.IntN(2) == 0)
		case 1:
			d.AddMetadataName(table, "op")
		case 2:
			d.SetTableMasks(table, json.RawMessage(fmt.Sprint(step)))
		case 3:
			d.SetTopic(table, "topic", Topic{Partitions: rng.IntN(3)})
		case 4:
			d.Keep(table)
		default:
			d.Drop(table)
		}
		if rng.IntN(20) > 0 {
			continue
		}
		whole, recent := saveParts(t, d)
		again := loaded(t, whole, recent)
		want, _ := d.Save()
		if got, _ := again.Save(); !bytes.Equal(got, want) {
			t.Fatalf("step %d: stored %s\nbut read %s", step, want, got)
		}
		if rng.IntN(20) == 0 {
			d = again // a restart
		}
	}
}

func TestANewTableDoesNotRewriteAllOthers(t *testing.T) {
	d := loaded(t, nil, nil)
	var last []byte
	var written, ifWhole int
	for n := range 4500 {
		d.AddMetadataName(fmt.Sprint("db.t", n), "source_position")
		whole, recent := saveParts(t, d)
		if !bytes.Equal(whole, last) {
			written += len(whole)
		}
		last = whole
		written += len(recent)
		ifWhole += len(whole)
	}
	if written > ifWhole/15 {
		t.Errorf("wrote %d bytes, against %d for all decisions each time", written, ifWhole)
	}
}
