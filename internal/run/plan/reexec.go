package plan

import (
	"encoding/base64"
	"strings"

	"github.com/diewith/diewith/internal/run/link"
	"github.com/diewith/diewith/internal/sys/proc"
)

// The names under which this binary is run to carry out a Reexec.
const (
	frontName   = "diewith-front"
	adopterName = "diewith-adopter"
)

// Reexec is a request that this binary carries out when it is started again, in place of a command line.
type Reexec struct {
	Request Request
	// Adoptee, if not zero, is a running process that stands in for the command.
	Adoptee proc.Identity
}

// Args returns the arguments that make this binary carry the request out.
func (w Reexec) Args() []string {
	name := frontName
	if w.Adoptee.PID != 0 {
		name = adopterName
	}
	// The request goes in the first argument, which exec.Cmd's String leaves out. The
	// command's own follow it, so that String still shows them.
	command := w.Request.Args
	w.Request.Args = nil
	return append([]string{name + " " + base64.RawStdEncoding.EncodeToString(link.Encode(nil, &w)), "--"}, command...)
}

// IsReexec reports whether args came from Reexec.Args, even once all but the name is hidden.
func IsReexec(args []string) bool {
	return len(args) > 0 && (ReexecName(args) == frontName || ReexecName(args) == adopterName)
}

// ReexecName returns the name under which this binary was started again.
func ReexecName(args []string) string {
	name, _, _ := strings.Cut(args[0], " ")
	return name
}

// ParseReexec reads what Reexec.Args wrote.
func ParseReexec(args []string) (w Reexec, _ error) {
	_, request, _ := strings.Cut(args[0], " ")
	encoded, err := base64.RawStdEncoding.DecodeString(request)
	if err == nil {
		err = link.Decode(encoded, &w)
	}
	w.Request.Args = args[min(len(args), 2):]
	return w, err
}
