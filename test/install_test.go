package test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// shell runs a program in a folder, and returns what it printed.
func shell(t *testing.T, folder string, arguments ...string) string {
	t.Helper()
	command := exec.Command(arguments[0], arguments[1:]...)
	// With these, every build here shares its compiled packages, wherever its clone is.
	command.Dir, command.Env = folder, append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS="+os.Getenv("GOFLAGS")+" -trimpath")
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", arguments, err, output)
	}
	return string(output)
}

// cloneCheckout has what is committed, and no more.
func cloneCheckout(t *testing.T) string {
	testenv.SkipIfShort(t)
	checkout, err := filepath.Abs("..")
	must(t, err)
	clone := t.TempDir()
	shell(t, clone, "git", "clone", "--quiet", "--depth=1", "file://"+filepath.ToSlash(checkout), ".")
	return clone
}

func onlyFile(t *testing.T, pattern ...string) string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(pattern...))
	if err != nil || len(names) != 1 {
		t.Fatalf("%s matches %v: %v", pattern, names, err)
	}
	return names[0]
}

// runsTheMainJob uses an installed program from a folder of its own, with nothing in its environment but the password.
func runsTheMainJob(t *testing.T, program string) {
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d, folder := newDatabase(t, server), t.TempDir()
		source := strings.Replace(d.url(), ":"+testenv.Password, "", 1)
		must(t, os.WriteFile(filepath.Join(folder, "pipeline.yaml"), []byte("source: "+source+"\nto: ./changes\nuntil: caught-up\n"), 0o600))
		for _, statements := range []string{
			"CREATE TABLE products (id INT PRIMARY KEY, price DECIMAL(10,2)); INSERT INTO products VALUES (1, 12.30)",
			"UPDATE products SET price = 0.10",
		} {
			d.exec(statements)
			p := prepare(t, "run", "-c", "pipeline.yaml")
			p.Path, p.Dir, p.Env = program, folder, []string{"PLAINROW_PASSWORD=" + testenv.Password}
			p.start().wait().expect()
		}
		result{t: t, stdout: readDirectory(t, filepath.Join(folder, "changes"))}.expect(`{"op":"r","id":1,"price":12.30}`, `{"op":"u","id":1,"price":0.10}`)
	})
}

func TestInstall(t *testing.T) {
	t.Parallel()
	clone, installed := cloneCheckout(t), t.TempDir()
	commit, tags := shell(t, clone, "git", "rev-parse", "HEAD")[:12], strings.Fields(shell(t, clone, "git", "tag", "--points-at", "HEAD"))
	shell(t, clone, "make", "build", "dist", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	must(t, os.Rename(filepath.Join(clone, "bin", "plainrow"), filepath.Join(installed, "plainrow")))

	archive := onlyFile(t, clone, "dist", "*.tar.gz")
	content, err := os.ReadFile(archive)
	must(t, err)
	sums, err := os.ReadFile(filepath.Join(clone, "dist", "SHA256SUMS"))
	if err != nil || !strings.Contains(string(sums), fmt.Sprintf("%x  %s\n", sha256.Sum256(content), filepath.Base(archive))) {
		t.Errorf("SHA256SUMS has %s: %v", sums, err)
	}
	shell(t, installed, "tar", "xzf", archive)
	must(t, os.RemoveAll(clone))
	unpacked := strings.TrimSuffix(filepath.Base(archive), ".tar.gz")
	for _, name := range []string{"LICENSE", "THIRD-PARTY-LICENSES", "plainrow.schema.json", "docs/install.md"} {
		onlyFile(t, installed, unpacked, name)
	}

	for way, folder := range map[string]string{"clone": "", "archive": unpacked} {
		t.Run(way, func(t *testing.T) {
			program := filepath.Join(installed, folder, "plainrow")
			version := strings.Fields(shell(t, installed, program, "version"))[2]
			if !strings.HasSuffix(version, "-"+commit) && !slices.Contains(tags, version) || !strings.Contains(unpacked, version[1:]) {
				t.Errorf("%s is version %s, and was built from %s", unpacked, version, commit)
			}
			runsTheMainJob(t, program)
		})
	}
}
