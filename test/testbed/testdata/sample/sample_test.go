//go:build linux

// Package sample holds tests of every outcome, for the tests of testbed.Main.
package sample

import (
	"os"
	"os/exec"
	"testing"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestOutcomes(t *testing.T) {
	t.Parallel()
	t.Log("one line\nand another")
	t.Run("with spaces/and a slash", func(t *testing.T) { t.Log("passing") })
	t.Run("twice", func(t *testing.T) { t.Skip("skipping") })
	t.Run("twice", func(t *testing.T) {
		t.Parallel()
		t.Run("inner", func(t *testing.T) { t.Error("failing") })
	})
}

func TestSkipped(t *testing.T) { t.Skip("for a reason") }

func TestSerial(t *testing.T) { t.Log("before the parallel test goes on") }

func TestWhereOne(t *testing.T) { t.Log("in", proc.Namespace()) }

func TestWhereTwo(t *testing.T) { t.Parallel(); t.Log("in", proc.Namespace()) }

func TestWhereShared(t *testing.T) {
	t.Parallel()
	testbed.ShareNamespace(t, "it is a sample")
	t.Log("in", proc.Namespace())
}

func TestCrash(t *testing.T) {
	t.Run("exit", func(*testing.T) { os.Exit(3) })
}

func TestPanic(t *testing.T) {
	t.Run("inner", func(*testing.T) { panic("the panic's text") })
}

var leaked *os.File

func TestLeak(*testing.T) { leaked, _ = os.Open(os.DevNull) }

func TestStray(t *testing.T) {
	if err := exec.Command("sleep", "600").Start(); err != nil {
		t.Fatal(err)
	}
}
