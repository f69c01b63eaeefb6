//go:build scale && linux

package test

import (
	"flag"
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"
)

var childThousands = flag.Int("child-thousands", 20_000, "the child rows of the tests of cascades, in thousands")

// loadChildren makes a parent for each ten rows of t, but for the first tenth of t, which has only parent 0.
func loadChildren(d *database, constraint string) {
	d.exec("CREATE TABLE p (id INT PRIMARY KEY); CREATE TABLE t (id INT PRIMARY KEY, p INT, pad TEXT, KEY (p)" + constraint + ")")
	const fill = `SET foreign_key_checks = 0;
		INSERT INTO t SELECT id, IF(id < %[3]d, 0, id DIV 10), CONCAT('row ', id)
		FROM (SELECT a.n * 1000 + b.n + %[1]d * 1000 id FROM thousand a, thousand b WHERE a.n < %[2]d) ids ORDER BY id`
	for done := 0; done < *childThousands; done += 1000 {
		d.exec(fmt.Sprintf(fill, done, min(1000, *childThousands-done), *childThousands*100))
	}
	d.exec("INSERT INTO p SELECT DISTINCT p FROM t")
}

// TestScaleCascades runs the same work with a cascading foreign key, and with an application that deletes
// the children itself. Both give the same records.
func TestScaleCascades(t *testing.T) {
	for _, cascades := range []bool{true, false} {
		t.Run(fmt.Sprint("cascades=", cascades), func(t *testing.T) {
			eachLargeServer(t, hidesCascades, func(d *database) { measureCascades(d, cascades) })
		})
	}
}

func measureCascades(d *database, cascades bool) {
	rows, flags := *childThousands*1000, []string{"--tables", "p|t"}
	constraint := ""
	if cascades {
		constraint = ", FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE"
	}
	deleteParents := func(low, high int) {
		if !cascades {
			d.exec(fmt.Sprintf("DELETE FROM t WHERE p >= %d AND p < %d", low, high))
		}
		d.exec(fmt.Sprintf("DELETE FROM p WHERE id >= %d AND id < %d", low, high))
	}
	loadChildren(d, constraint)
	measure(d, "the snapshot", rows+rows*9/100+1, 200, flags...)
	d.t.Logf("the state takes %d MB", folderBytes(d.t, d.state)/1e6)

	some := rows / 100
	d.exec(fmt.Sprintf("INSERT INTO t SELECT id + %d, p, pad FROM t WHERE id >= %d", rows, rows-some))
	measure(d, "inserts", some, 200, flags...)
	d.exec(fmt.Sprintf("UPDATE t SET pad = 'other' WHERE id < %d", some))
	measure(d, "updates of another column", some, 200, flags...)
	deleteParents(rows/20, rows/20+some/10)
	measure(d, "deletes of parents with ten children", some+some/10, 200, flags...)
	deleteParents(0, 1)
	measure(d, "the delete of one parent with a tenth of the rows", rows/10+1, 200, flags...)
}

func folderBytes(t *testing.T, folder string) (size int64) {
	must(t, filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return err
	}))
	return size
}
