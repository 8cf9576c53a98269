package fallback

import (
	"fmt"
	"os"
	"strings"

	"github.com/diewith/diewith/internal/sys/proc"
)

// textFormat holds the PID and birth, the witness's PID and birth, and pinned.
// The serial follows if it is known, and then, after commas, the names of the boot
// and the PID namespace.
const textFormat, serialFormat = "%d:%d:%d:%d:%t", ":%d"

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
	// Sscanf is lenient, so the test is that the text is exactly what we would write.
	_, _ = fmt.Sscanf(fields[0], textFormat+serialFormat, &q.id.PID, &q.id.Birth, &q.witness.PID, &q.witness.Birth, &q.pinned, &q.id.Serial)
	if len(fields) != 3 || q.numbers() != fields[0] || q != (Process{}) && !validPID(q.id.PID) {
		return fmt.Errorf("decode process %q: %w", text, os.ErrInvalid)
	}
	if knownToDiffer(fields[1], bootName()) || knownToDiffer(fields[2], proc.Namespace()) {
		return fmt.Errorf("process %d belongs to another boot or PID namespace", q.id.PID)
	}
	*p = q
	return nil
}

func (p Process) numbers() string {
	text := fmt.Sprintf(textFormat, p.id.PID, p.id.Birth, p.witness.PID, p.witness.Birth, p.pinned)
	if p.id.Serial != 0 {
		text += fmt.Sprintf(serialFormat, p.id.Serial)
	}
	return text
}

// bootName is "" where the boot has no name or it cannot be read.
func bootName() string {
	name, _ := proc.Boot()
	return name
}

func knownToDiffer(a, b string) bool { return a != "" && b != "" && a != b }
