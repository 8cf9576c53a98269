package container

import (
	"regexp"
	"strings"
	"testing"
)

func TestOnlyAContainerInTheForegroundIsLabelled(t *testing.T) {
	// @ is where the label goes; a line without one is left as it is.
	for line, removes := range map[string]bool{
		"docker run @ -i --rm image":                                true,
		"/usr/bin/podman container run @ --rm=true -i image":        true,
		"docker -D -H unix:///x --context run --tls run @ -i image": false,
		"podman --root=/x -r -cname run @ --rm=false image":         false,
		"docker run @ --cidfile /x -l a=b -e D=d -ed -p80:80 image": false,
		"docker run @ -i image -d --rm":                             false,
		"docker run @ -ie KEY --rm image --detach":                  true,
		"docker run @ --detach=false --oom-score-adj -5 --rm image": true,
		"docker run @ -id=false -- image -d":                        false,
		"podman --trace run @ --rm image":                           true,
		"nerdctl --debug-full -n k8s.io run @ -i --rm image":        true,
		"finch run @ -i image":                                      false,
		"container run @ -i --rosetta --remove image -d":            true,
		"container run --ssh -d image":                              false,
		"docker start -ai name":                                     false,
		"docker run -d image":                                       false,
		"docker run -e KEY -itd image":                              false,
		"docker run -de KEY image":                                  false,
		"podman run --name x --a-newer-switch --detach=1 image":     false,
		"docker compose run image":                                  false,
		"docker --debug compose run image":                          false,
		"docker exec -i name run image":                             false,
		"docker mcp gateway run":                                    false,
		"docker run":                                                false,
		"docker -H":                                                 false,
		"npm run docker":                                            false,
	} {
		command := strings.Fields(strings.Replace(line, "@", "", 1))
		run, found := Parse(command)
		if found {
			command, _ = run.Label()
		}
		got := regexp.MustCompile(`--label diewith\.run=[0-9a-f]{32}`).ReplaceAllString(strings.Join(command, " "), "@")
		if got != line || found && run.removes != removes {
			t.Errorf("%s: got %s, with --rm %v", line, got, run.removes)
		}
	}
}

func TestContainerIsNoticedHoweverItIsReached(t *testing.T) {
	for line, want := range map[string]bool{
		"docker start -ai name":              true,
		"sudo nerdctl run image":             true,
		"sh -c 'cd x&&finch run -i image'":   true,
		"docker-compose up server":           true,
		"/usr/local/bin/container exec -i x": true,
		"npm run docker":                     false,
		"npx container-tools start":          false,
	} {
		if Involved(strings.Fields(line)) != want {
			t.Errorf("%s: want %v", line, want)
		}
	}
}
