package state

import (
	"fmt"
	"strings"
	"testing"
)

// overtaken is files in which a run stores a checkpoint just after each of the first reads of the main file.
type overtaken struct {
	Files
	checkpoint func()
	times      int
}

func (o *overtaken) Read(name string) ([]byte, error) {
	data, err := o.Files.Read(name)
	if name == stateFile && o.times > 0 {
		o.times--
		o.checkpoint()
	}
	return data, err
}

func TestReaderIsOvertakenByARun(t *testing.T) {
	folder := &Folder{Path: t.TempDir()}
	run, next := &Store{Files: folder}, New("source")
	checkpoint := func() {
		next.Seq++
		next.Schemas, next.RecentDecisions = fmt.Append(nil, next.Seq), fmt.Append(nil, -next.Seq)
		if err := run.Save(next); err != nil {
			t.Fatal(err)
		}
	}
	read, found, err := (&Store{Files: &overtaken{folder, checkpoint, 3}}).Load("source")
	if err != nil || !found || string(read.Schemas) != "3" || string(read.RecentDecisions) != "-3" {
		t.Fatalf("read %+v: %t, %v", read, found, err)
	}

	if err := folder.Remove(partName(hash(next.Schemas))); err != nil {
		t.Fatal(err)
	}
	if _, _, err := (&Store{Files: folder}).Load("source"); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("a lost part gave %v", err)
	}
}
