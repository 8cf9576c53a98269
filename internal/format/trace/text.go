package trace

import (
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Escape makes untrusted text into one printable word. It quotes, as Go does,
// anything that could end a line, steer a terminal or pass for another field.
func Escape(text string) string {
	quoted := strconv.Quote(text)
	if text == "" || len(quoted) != len(text)+len(`""`) || strings.ContainsAny(text, " =") {
		return quoted
	}
	return text
}

// SignalName returns a name such as "SIGTERM", or the number where there is none.
func SignalName(signal syscall.Signal) string {
	if name := systemSignalName(signal); name != "" {
		return name
	}
	return strconv.Itoa(int(signal))
}

func formatLifetime(lifetime time.Duration) string {
	if lifetime >= time.Second {
		return lifetime.Round(time.Millisecond).String()
	}
	return lifetime.Round(time.Microsecond).String()
}
