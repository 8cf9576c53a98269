//go:build picture

package hosts

import (
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// TestPicture is run by scripts/live-picture.
func TestPicture(t *testing.T) {
	withHost(t, claude, func(s *session) {
		// The scene has a directory that shows nothing of this machine.
		home, project := s.bed.Dir, "/srv/shop"
		server, err := os.ReadFile(filepath.Join(s.here, "server.js"))
		s.bed.Check(err)
		s.bed.Check(syscall.Mount("none", "/srv", "tmpfs", 0, ""))
		s.bed.Dir = project
		s.write("mcp-server.mjs", string(server))
		s.write("package.json", `{"scripts": {"dev": "vite --host 127.0.0.1 --strictPort"}}`)
		s.bed.Env = append(s.bed.Env, "npm_config_update_notifier=false")

		// An earlier agent has come and gone.
		earlier := s.converse()
		earlier.shell("npm run dev -- --port 3000 >old.log 2>&1 &")
		earlier.end()

		s.addServer("docs", "node", "mcp-server.mjs")
		agent := s.converse()
		agent.use(toolUse{name: s.shellTool, arguments: object{"command": "npm run dev", "run_in_background": true}})
		agent.shell("npm run dev -- --port " + secondPort + " >second.log 2>&1 &")
		s.bed.Eventually("the servers listen", func() bool { return answers("3000") && answers(firstPort) && answers(secondPort) })

		const width, height = 80, 18
		screen := s.bed.StartTmux(width, height, testbed.Diewith(), "ps", "--live")
		screen.Await("quiet servers", regexp.MustCompile(secondPort+` +0% +[6-9]s`).MatchString)
		agent.shell("while :; do :; done &")
		screen.Await("the loop", regexp.MustCompile(`\d\d% .* while`).MatchString)
		screen.Press("End", "Up")
		screen.Await("the selection", regexp.MustCompile(`> .* `+secondPort).MatchString)
		shown := screen.Do("capture-pane", "-p", "-e", "-N")
		for _, private := range []string{home, s.here, filepath.Dir(testbed.Diewith())} {
			if strings.Contains(shown, private) {
				t.Fatalf("%s is on the screen:\n%s", private, shown)
			}
		}
		s.bed.Check(os.WriteFile(os.Getenv("PICTURE"), []byte(drawSVG(shown, width, height)), 0o644))
		agent.end()
		s.run(testbed.Diewith(), "stop", "--in", project, "--yes")
	})
}

// drawSVG places each word on its own, so that the columns hold in any font. It
// relies on the screen giving each line one style.
func drawSVG(shown string, width, height int) string {
	const cell, row, margin, ink, paper = 9, 20, 16, "#d5dae0", "#15191e"
	var out strings.Builder
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %[1]d %[2]d" width="%[1]d" height="%[2]d" role="img" `+
		`font-family="ui-monospace, Menlo, 'DejaVu Sans Mono', Consolas, monospace" font-size="15">
<title>diewith ps --live: an unwrapped agent with its jobs, and a leftover</title>
<rect width="%[1]d" height="%[2]d" rx="8" fill="%[3]s"/>
`, width*cell+2*margin, height*row+2*margin, paper)
	rendition, words := regexp.MustCompile(`\x1b\[([\d;]*)m`), regexp.MustCompile(`\S+`)
	colours := map[string]string{"0": ink, "39": ink, "31": "#f47067", "33": "#e3b341", "36": "#56c8d8"}
	colour, bold, reverse := ink, false, false
	apply := func(text string) {
		for _, sequence := range rendition.FindAllStringSubmatch(text, -1) {
			for code := range strings.SplitSeq(sequence[1], ";") {
				bold, reverse = code == "1" || bold && code != "0", code == "7" || reverse && code != "0"
				if known, found := colours[code]; found {
					colour = known
				}
			}
		}
	}
	for i, line := range strings.Split(strings.TrimSuffix(shown, "\n"), "\n") {
		opening := regexp.MustCompile(`^(\x1b\[[\d;]*m)*`).FindString(line)
		apply(opening)
		top, fill, weight, text := margin+i*row, colour, "normal", rendition.ReplaceAllString(line, "")
		if reverse {
			fmt.Fprintf(&out, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n", margin, top, width*cell, row, colour)
			fill = paper
		}
		if bold {
			weight = "bold"
		}
		fmt.Fprintf(&out, `<text y="%d" fill="%s" font-weight="%s">`, top+15, fill, weight)
		for _, at := range words.FindAllStringIndex(text, -1) {
			fmt.Fprintf(&out, `<tspan x="%d">%s</tspan>`, margin+cell*len([]rune(text[:at[0]])), html.EscapeString(text[at[0]:at[1]]))
		}
		out.WriteString("</text>\n")
		apply(line[len(opening):])
	}
	return out.String() + "</svg>\n"
}
