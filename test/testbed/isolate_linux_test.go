package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/diewith/diewith/internal/sys/proc"
)

func TestIsolatedTests(t *testing.T) {
	if err := namespacesWork(); err != nil {
		Unavailable(t, "needs a PID namespace: %v", err)
	}
	sample := filepath.Join(t.TempDir(), "sample.test")
	if output, err := exec.Command("go", "test", "-c", "-o", sample, "./testdata/sample").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	run := func(share, args string) string {
		cmd := exec.Command(sample, strings.Fields(args)...)
		cmd.Env = append(os.Environ(), shareVariable+"="+share, modelVariable+"=")
		output, err := cmd.CombinedOutput()
		if err != nil {
			output = append(output, err.Error()...)
		}
		return regexp.MustCompile(` \([0-9.]+s\)|=== (NAME|PAUSE|CONT) .*\n`).ReplaceAllString(string(output), "")
	}

	t.Run("say what they would say in one process", func(t *testing.T) {
		for _, args := range []string{
			"-test.run Outcomes|Skipped|Serial", "-test.run Skipped|Serial -test.v -test.count 2",
			"-test.run Outcomes/spaces|Serial -test.v", "-test.run Outcomes -test.skip Outcomes/#01 -test.v",
			"-test.run Outcomes/twice -test.v", "-test.run Nothing", "-test.list Test",
		} {
			if got, want := run("", args), run("1", args); got != want {
				t.Errorf("with %s:\n%s\nwant:\n%s", args, got, want)
			}
		}
	})
	t.Run("have a namespace each, unless they ask not to", func(t *testing.T) {
		output := run("", "-test.v -test.run Where")
		found := regexp.MustCompile(`pid:\[\d+\]`).FindAllString(output, -1)
		// The kernel reuses a namespace's number, so the other two may be equal.
		if others := slices.DeleteFunc(slices.Clone(found), func(name string) bool { return name == proc.Namespace() }); len(found) != 3 || len(others) != 2 || strings.Contains(output, "SKIP") {
			t.Errorf("we are in %s, and the output is:\n%s", proc.Namespace(), output)
		}
	})
	for name, want := range map[string]string{"Crash": "--- FAIL: TestCrash/exit", "Panic": "the panic's text", "Leak": "descriptors leaked", "Stray": "leaked sleep"} {
		t.Run("fail alone after a "+name, func(t *testing.T) {
			t.Parallel()
			output := run("", "-test.v -test.run "+name+"|WhereTwo")
			for _, phrase := range []string{want, "--- FAIL: Test" + name, "--- PASS: TestWhereTwo", "exit status 1"} {
				if !strings.Contains(output, phrase) {
					t.Errorf("%q is missing from:\n%s", phrase, output)
				}
			}
		})
	}
}
