package fallback

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/diewith/diewith/internal/proc"
)

// MarshalText encodes the Process for another process on the same machine.
// The text is opaque, and fit for an argument or an environment variable.
func (p Process) MarshalText() ([]byte, error) {
	birth := ""
	if p.pinned {
		birth = strconv.FormatUint(uint64(p.id.Birth), 10)
	}
	return fmt.Appendf(nil, "%d,%s,%s,%s", p.id.PID, birth, bootName(), proc.Namespace()), nil
}

// UnmarshalText decodes what [Process.MarshalText] wrote. It refuses text that
// is known to come from another boot or PID namespace, where the PID meant
// something else.
func (p *Process) UnmarshalText(text []byte) error {
	malformed := fmt.Errorf("decode process %q: %w", text, os.ErrInvalid)
	fields := strings.Split(string(text), ",")
	if len(fields) != 4 {
		return malformed
	}
	pid, err := strconv.Atoi(fields[0])
	if err != nil || pid != 0 && !validPID(pid) {
		return malformed
	}
	decoded := Process{id: proc.Identity{PID: pid}, pinned: fields[1] != ""}
	if decoded.pinned {
		birth, err := strconv.ParseUint(fields[1], 10, 64)
		if err != nil {
			return malformed
		}
		decoded.id.Birth = proc.Birth(birth)
	}
	if knownToDiffer(fields[2], bootName()) || knownToDiffer(fields[3], proc.Namespace()) {
		return fmt.Errorf("process %d belongs to another boot or PID namespace", pid)
	}
	*p = decoded
	return nil
}

// bootName is "" where the boot has no name or it cannot be read.
func bootName() string {
	name, _ := proc.Boot()
	return name
}

func knownToDiffer(a, b string) bool { return a != "" && b != "" && a != b }
