package mcp

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// sdkHost has one root, and calls a tool at a line on stdin.
const sdkHost = `
const [{ Client }, { StdioClientTransport }, types] = await Promise.all(["client/index", "client/stdio", "types"].map((m) => import("@modelcontextprotocol/sdk/" + m + ".js")));
const [root, command, ...args] = process.argv.slice(1), client = new Client({ name: "test", version: "0" }, { capabilities: { roots: {} } });
client.setRequestHandler(types.ListRootsRequestSchema, () => ({ roots: [{ uri: "file://" + root }] })), client.onerror = (error) => console.log(error);
await client.connect(new StdioClientTransport({ command, args, env: process.env })), await client.listTools();
await new Promise((go) => process.stdin.once("data", go)), await client.ping();
console.log(JSON.stringify([await client.listTools(), await client.callTool({ name: "list_allowed_directories" })])), await client.close();`

// Until its roots arrive, this server uses the directory in its arguments.
func TestTheTypeScriptSDKGetsTheResultOfADirectRun(t *testing.T) {
	node := testbed.RequireTool(t, "node")
	filesystem, err := filepath.Abs("node_modules/.bin/mcp-server-filesystem")
	if _, missing := os.Stat(filesystem); missing != nil {
		testbed.Unavailable(t, "needs its packages: npm ci --prefix test/mcp")
	}
	b := newBed(t)
	b.Check(err)
	b.Patience *= 3
	root := filepath.Join(b.Dir, "root")
	b.Check(os.Mkdir(root, 0o700))
	start := func(command []string) *testbed.Process {
		cmd := b.Command(slices.Concat([]string{node, "--input-type=module", "--eval", sdkHost, root}, command)...)
		cmd.Dir = ""
		return b.StartCommand(cmd)
	}
	call := func(host *testbed.Process) string {
		host.Send("go")
		b.Check(host.Stdin.Close())
		return host.Finish().Stdout
	}
	direct, slept := start([]string{filesystem, b.Dir}), start(sleeping("-v", filesystem, b.Dir))
	direct.ExpectStderr("Updated allowed directories")
	slept.ExpectStderr("the server is asleep")
	if got, want := call(slept), call(direct); got != want || !strings.Contains(want, root) {
		t.Errorf("got  ...%s\nwant ...%s%s", got[max(len(got)-400, 0):], want[max(len(want)-400, 0):], slept)
	}
}
