package watcher

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/diewith/diewith/internal/sys/kernel"
)

// notify shows a desktop notification, through a program that the desktop has. The title
// must be our own words, and the body may be anyone's.
func notify(title, body string) error {
	var failures []error
	for _, command := range notifyCommands(kernel.System, title, body) {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		err := exec.CommandContext(ctx, command[0], command[1:]...).Run()
		cancel()
		if err == nil {
			return nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", command[0], err))
	}
	return fmt.Errorf("cannot show a notification: %w", errors.Join(failures...))
}

// notifyCommands lists the ways to try. The body is only ever an argument of its own.
func notifyCommands(system, title, body string) [][]string {
	if system == kernel.MacOS {
		// The title comes first, so that osascript takes nothing after it for an option.
		const script = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
		return [][]string{{"osascript", "-e", script, title, body}}
	}
	// A desktop reads the body as markup, and notify-send also reads C's escapes in it.
	body = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(body)
	const service, object = "org.freedesktop.Notifications", "/org/freedesktop/Notifications"
	return [][]string{
		{"notify-send", "--app-name=diewith", "--", title, strings.ReplaceAll(body, `\`, `\\`)},
		// The arguments are a name, an ID to replace, an icon, the text, no actions, no hints and the usual timeout.
		{"busctl", "--user", "--", "call", service, object, service, "Notify", "susssasa{sv}i", "diewith", "0", "", title, body, "0", "0", "-1"},
	}
}
