package live

import (
	"os/exec"
	"strings"
	"testing"
)

func TestNeitherTheLibraryNorAPlainRunImportsTheTerminalLibrary(t *testing.T) {
	for dir, want := range map[string]bool{".": true, "../../..": false, "../../../cmd/diewith/internal/early": false} {
		packages, err := exec.Command("go", "list", "-deps", dir).Output()
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Contains(string(packages), "\ngolang.org/x/term\n"); got != want {
			t.Errorf("%s imports golang.org/x/term: %t", dir, got)
		}
	}
}
