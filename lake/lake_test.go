package lake_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestTheLibraryAloneLinksNoneOfTheLake(t *testing.T) {
	listed, err := exec.Command("go", "list", "-deps", "github.com/plainrow/plainrow").Output()
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(listed), "plainrow/internal/engine\n") {
		t.Fatalf("this is not the list of the library's packages:\n%s", listed)
	}
	for name := range strings.Lines(string(listed)) {
		for _, heavy := range []string{"parquet-go", "iceberg-go", "apache/arrow", "aws/aws-sdk", "aws/smithy"} {
			if strings.Contains(name, heavy) {
				t.Errorf("the root package links %s; reach it through the package lake", strings.TrimSpace(name))
			}
		}
	}
}
