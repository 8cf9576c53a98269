package fallback

import (
	"fmt"
	"os"
	"strings"

	"github.com/diewith/diewith/internal/sys/proc"
)

// textFormat holds the PID and birth, the witness's PID and birth, and pinned.
// The names of the boot and the PID namespace follow, after commas.
const textFormat = "%d:%d:%d:%d:%t"

// MarshalText encodes the Process for another process on the same machine.
// The text is opaque, and fit for an argument or an environment variable.
func (p Process) MarshalText() ([]byte, error) {
	return []byte(p.numbers() + "," + bootName() + "," + proc.Namespace()), nil
}

// UnmarshalText decodes what [Process.MarshalText] wrote. It refuses text that
// is known to come from another boot or PID namespace, where the PID meant
// something else.
func (p *Process) UnmarshalText(text []byte) error {
	var q Process
	fields := strings.Split(string(text), ",")
	_, err := fmt.Sscanf(fields[0], textFormat, &q.id.PID, &q.id.Birth, &q.witness.PID, &q.witness.Birth, &q.pinned)
	// Sscanf is lenient, so the text must also be exactly what we would write.
	if err != nil || len(fields) != 3 || q.numbers() != fields[0] || q != (Process{}) && !validPID(q.id.PID) {
		return fmt.Errorf("decode process %q: %w", text, os.ErrInvalid)
	}
	if knownToDiffer(fields[1], bootName()) || knownToDiffer(fields[2], proc.Namespace()) {
		return fmt.Errorf("process %d belongs to another boot or PID namespace", q.id.PID)
	}
	*p = q
	return nil
}

func (p Process) numbers() string {
	return fmt.Sprintf(textFormat, p.id.PID, p.id.Birth, p.witness.PID, p.witness.Birth, p.pinned)
}

// bootName is "" where the boot has no name or it cannot be read.
func bootName() string {
	name, _ := proc.Boot()
	return name
}

func knownToDiffer(a, b string) bool { return a != "" && b != "" && a != b }
