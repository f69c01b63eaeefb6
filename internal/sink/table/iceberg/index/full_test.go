//go:build linux

package index

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// A limit on the size of files stands for a full disk. It holds for a whole process, so each case has its own.
func TestAFullDiskIsAClearError(t *testing.T) {
	const variable = "PLAINROW_TEST_FULL_DISK"
	flushes := map[string]func(*Index) error{
		"large flushes": func(*Index) error { return nil },
		"small flushes": (*Index).Flush,
		"list of files": func(x *Index) error {
			if err := x.Flush(); err != nil {
				return err
			}
			return x.store.write(x.store.db.Flush)
		},
	}
	if flush := flushes[os.Getenv(variable)]; flush != nil {
		fillTheDisk(t, flush)
		return
	}
	for name := range flushes {
		command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
		command.Env = append(os.Environ(), variable+"="+name)
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", name, err, output)
		}
	}
}

func fillTheDisk(t *testing.T, flush func(*Index) error) {
	home := t.TempDir()
	s := openStore(t, home)
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 8 << 10, Max: 8 << 10}))
	x := s.Index("t")
	var err error
	for n := 0; err == nil; n++ {
		err = x.Put(numberKey(nil, n), Location{})
		if err == nil && n%10 == 0 {
			err = flush(x)
		}
	}
	if !strings.Contains(err.Error(), "file too large") || !strings.Contains(err.Error(), "--spill-dir") {
		t.Errorf("got %v", err)
	}
	x.SetStamp([]byte("stamp"))
	if s.Close() == nil {
		t.Error("Close has kept the store")
	}
	if left, _ := os.ReadDir(home); len(left) > 0 {
		t.Errorf("%v still takes room", left)
	}
}
