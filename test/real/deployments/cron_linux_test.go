package deployments

import (
	"regexp"
	"testing"
	"time"

	"github.com/diewith/diewith/test/recipe"
)

func TestCronJobSurvivesARestartOfCronAndLeavesNothing(t *testing.T) {
	h := bootHost(t, job, "cron", "crontab")
	h.WriteFile("/usr/sbin/sendmail", "#!/bin/sh\ncat >/srv/app/draft && mv /srv/app/draft /srv/app/mail\n", 0o755)
	line := recipe.Find(t, "servers.md", "* * *").With("17 3 ", "* * ").Text
	h.Run(`useradd --create-home dev
		printf 'PATH=/usr/local/bin:/usr/bin:/bin\n%s' "$1" | crontab -u dev -
		systemctl start cron`, line)
	// The other tests run while cron waits for the next minute.
	t.Parallel()
	h.ExtendPatience(time.Minute)
	h.awaitHelper(helperRuns)

	h.Run("crontab -u dev -r; systemctl restart cron")
	h.wantHelper(helperRuns)
	h.Run("echo >/srv/app/finish")
	mail := h.Await("cat /srv/app/mail 2>/dev/null")
	if !regexp.MustCompile(`\n\ndiewith: .*ended 1 process.*\n$`).MatchString(mail) {
		t.Errorf("the mail is not one line about the helper:\n%s", mail)
	}
	h.wantHelper(helperCleanedUp)
	h.awaitNothingLeft()
}
