package deployments

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/diewith/diewith/test/recipe"
)

// Both jobs survive a restart of cron. One then ends with the process that cron
// forked for it, and the other exits and has its helper ended.
func TestCronJobsLeaveNothing(t *testing.T) {
	h := bootHost(t, job, "cron", "crontab")
	h.WriteFile("/usr/sbin/sendmail", "#!/bin/sh\ncat >/srv/app/draft && mv /srv/app/draft /srv/app/mail\n", 0o755)
	line := recipe.Find(t, "servers.md", "* * *").With("17 3 ", "* * ")
	// Both jobs start in the same minute, and a third sees to it that they start once.
	lines := line.Text + line.With("/usr/local/bin/app", "sleep 777").With(" -- ", " -q -- ").Text + "* * * * * crontab -r\n"
	h.Run(`useradd --create-home dev
		printf 'PATH=/usr/local/bin:/usr/bin:/bin\n%s' "$1" | crontab -u dev -
		systemctl start cron`, lines)
	// The other tests run while cron waits for the next minute.
	t.Parallel()
	h.ExtendPatience(time.Minute)
	h.awaitHelper(helperRuns)
	shell := h.Await("pgrep -fx 'sleep 777' >/dev/null; pgrep -u dev -f '^/bin/sh -c .*diewith.*sleep 777'")

	h.Await("! crontab -u dev -l")
	h.Run("systemctl restart cron")
	h.Run(`kill -KILL $(ps -o ppid= -p "$1")`, strings.TrimSpace(shell))
	h.Await("! pgrep -fx 'sleep 777'")

	h.wantHelper(helperRuns)
	h.Run("echo >/srv/app/finish")
	mail := h.Await("cat /srv/app/mail 2>/dev/null")
	if !regexp.MustCompile(`\n\ndiewith: .*ended 1 process.*\n$`).MatchString(mail) {
		t.Errorf("the mail is not one line about the helper:\n%s", mail)
	}
	h.wantHelper(helperCleanedUp)
	h.awaitNothingLeft()
}
