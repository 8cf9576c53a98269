package eventlog

import (
	"strings"
	"testing"
)

func TestNoPartOfALineShowsASecret(t *testing.T) {
	entry := Entry{Message: "ended: psql postgres://app:hunter2@db/app", Fields: []Field{
		With("path", "/bin/x --password=hunter2"), With("command", []string{"server", "--token", "hunter2 hunter2", "db/app"}),
	}}
	for _, options := range []Options{{}, {JSON: true}} {
		if line := string(options.format(entry)); strings.Contains(line, "hunter2") || !strings.Contains(line, "app:***@db/app") {
			t.Errorf("logged %s", line)
		}
	}
}
