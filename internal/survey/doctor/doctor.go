// Package doctor finds out what this machine offers, by using it.
package doctor

import (
	"errors"
	"io/fs"
	"os"
	"runtime"

	"github.com/diewith/diewith/fallback"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/platform"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Feature is something that a machine may offer.
type Feature struct {
	Name      string `json:"name"`
	Available bool   `json:"available"`
	// Detail says what it gives, or why it is missing.
	Detail string `json:"detail"`
}

// Report is the doctor's findings.
type Report struct {
	Platform string    `json:"platform"`
	Features []Feature `json:"features"`
	Backend  string    `json:"backend"`
	// Detection says how a death is learnt of, and Guarantee what is then ended.
	Detection string   `json:"detection"`
	Guarantee string   `json:"guarantee"`
	SelfTest  SelfTest `json:"self_test"`
}

// Examine probes the machine and runs the self-test with a backend. It leaves
// this process unfit for anything but printing the report.
func Examine(wanted watch.Backend, checkBPF func() error) Report {
	report := Report{Platform: runtime.GOOS + "/" + runtime.GOARCH}
	add := func(name, gives string, err error) (available bool) {
		feature := Feature{Name: name, Available: err == nil, Detail: gives}
		if err != nil {
			feature.Detail = err.Error()
		}
		report.Features = append(report.Features, feature)
		return err == nil
	}
	add("pidfd", "exact handles on processes", platform.CheckPidfd())
	add("pdeath", "a signal when the parent dies", platform.SetParentDeathSignal(0))
	kqueue := add("kqueue", "an event when a process exits", checkKqueue())
	adopts := add("subreaper", "orphans are adopted, so none can hide", platform.AdoptOrphans())
	table := add("process-table", "every process's parent and start time", proc.Check())
	add("children", "a stop's cost does not grow with the machine", checkChildren())
	add("bpf", "--trace, diewith trace and --backend bpf", checkBPF())
	add("pidns", "--contain pidns", tryContainment(plan.PIDNamespace))
	add("cgroup", "--contain cgroup", tryContainment(plan.Cgroup))
	add("ledger", ledger.Directories()[0], checkLedger())

	backend, _ := watch.Choose(wanted) // the self-test says if it is unavailable
	report.Backend, report.Detection = string(backend), detection(backend, kqueue)
	report.Guarantee = guarantee(adopts, table)
	report.SelfTest = runSelfTest(wanted, adopts || table)
	return report
}

func checkKqueue() error {
	notifier, err := fallback.NewNotifier()
	if err != nil {
		return errors.New("only macOS and the BSDs have it")
	}
	return notifier.Close()
}

func checkChildren() error {
	_, err := proc.Children(os.Getpid())
	return err
}

func checkLedger() error {
	_, _, err := ledger.Read(ledger.Directories()[:1])
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func detection(backend watch.Backend, kqueue bool) string {
	switch {
	case backend == watch.Pdeath:
		return "the parent's death is seen at once; other processes are polled"
	case backend == watch.Poll && !kqueue:
		return "a death is seen within one poll interval (" + watch.DefaultPollInterval.String() + ")"
	case backend == watch.Pidfd:
		return "a death is seen at once, with no polling"
	}
	return "a death is seen at once, with a slow poll as a backstop"
}

func guarantee(adopts, table bool) string {
	switch {
	case adopts && table:
		return "every descendant is ended, however it has detached"
	case adopts:
		return "every descendant is ended; one in another session gets SIGTERM only once its parent has died"
	case table:
		return "descendants are ended; one escapes if it leaves the session, clears its environment and is orphaned unseen"
	}
	return "only the command and its process group are ended"
}
