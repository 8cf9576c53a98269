package sleep

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const (
	hello      = `"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}`
	welcome    = `"id":0,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{"listChanged":true},"experimental":{}}}`
	ready      = `"method":"notifications/initialized"`
	listTools  = `"id":1,"method":"tools/list"`
	someTools  = `"id":1,"result":{"tools":["a"]}`
	call       = `"id":9,"method":"tools/call"`
	cancelCall = `"method":"notifications/cancelled","params":{"requestId":9}`
	toolsNews  = `"method":"notifications/tools/list_changed"`

	handshake = "host>> " + hello + "\nserver>> " + welcome + "\nhost>> " + ready + "\n"
	listing   = "host>> " + listTools + "\nserver>> " + someTools + "\n"
	opening   = handshake + listing
	dozes     = "sleeps\nexit\nasleep\n"
	reopening = "start\n>server " + hello + "\nserver> " + welcome + "\n>server " + ready + "\n"
	// loads is how long a wake waits for a server that has never been seen to load.
	loads = "wait 599ms\nwait 1ms\n"

	version    = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`
	discovery  = `"id":"d","method":"server/discover","params":{` + version + `}`
	discovered = `"id":"d","result":{"capabilities":{"tools":{"listChanged":true},"extensions":{"io.modelcontextprotocol/ui":{}}}}`
	listening  = `"id":"l","method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},` + version + `}`
	ofListen   = `"params":{"_meta":{"io.modelcontextprotocol/subscriptionId":"l"}}`
	heard      = `"method":"notifications/subscriptions/acknowledged",` + ofListen
	newList    = `"id":1,"method":"tools/list","params":{` + version + `}`

	modernOpening = "host>> " + discovery + "\nserver>> " + discovered + "\nhost>> " + listening + "\nserver>> " + heard +
		"\nhost>> " + newList + "\nserver>> " + someTools + "\n"
	rediscovery = "start\n>server " + discovery + "\nserver> " + discovered + "\n"
)

// lists is a wake's request for the tools, of the given number, and its answer.
func lists(number int, request, result string) string {
	id := fmt.Sprintf(`"id":#%d`, number)
	return ">server " + strings.Replace(request, `"id":1`, id, 1) + "\nserver> " + id + `,"result":` + result + "\n"
}

// relists is the listing by a wake that finds the tools as they were.
func relists(request string) string {
	return lists(1, request, `{"tools":["a"]}`) + loads + lists(2, request, `{"tools":["a"]}`)
}

// findsOtherTools is the listing by a wake that waits in vain for the old tools.
func findsOtherTools(request string) string {
	script := lists(1, request, `{"tools":["b"]}`) + loads + lists(2, request, `{"tools":["b"]}`)
	for round := range int((patience - quietTime) / quietTime) {
		script += "wait 100ms\n" + lists(3+round, request, `{"tools":["b"]}`)
	}
	return script
}

func page(cursor string) string { return listTools + `,"params":{"cursor":"` + cursor + `"}` }

var relisting = relists(listTools)

func refused(cause string) string {
	return `>host "id":9,"error":{"code":-32603,"message":"diewith could not wake the server: ` + cause + `"}`
}

func TestDialogues(t *testing.T) {
	for name, script := range map[string][]string{
		"pings and recorded lists are answered asleep": {opening, dozes, `
			host> "id":"p","method":"ping"
			>host "id":"p","result":{}
			host> "id":22,"method":"tools/list","params":{"_meta":{"progressToken":22}}
			>host "id":22,"result":{"tools":["a"]}
			host> "method":"notifications/cancelled","params":{"requestId":1}
			asleep`},
		"pings and recorded lists do not put sleep off": {opening, "wait 20s", listing, `
			host>> "id":2,"method":"ping"
			server>> "id":2,"error":{"code":-32601}
			wait 20s
			host> "id":3,"method":"ping"
			>host "id":3,"error":{"code":-32601}
			wait 20s
			stopping`},
		"a call wakes it, after the handshake and the level": {opening, `
			host>> "id":2,"method":"logging/setLevel"
			server>> "id":2,"result":{}`, dozes, "host> " + call, reopening, `
			>server "id":2,"method":"logging/setLevel"
			server> "id":2,"result":{}`, relisting, ">server " + call, `server>> "id":9,"result":1`, "awake called"},
		"another page wakes it, and is no call": {opening, dozes, `host> "id":2,"method":"tools/list","params":{"cursor":"c"}`, reopening, relisting, `
			>server "id":2,"method":"tools/list","params":{"cursor":"c"}
			server>> "id":2,"result":{}`, dozes},
		"a list waits behind a call, but a ping does not": {opening, dozes, "host> " + call, `
			host> "id":10,"method":"tools/list"
			host> "id":11,"method":"ping"
			>host "id":11,"result":{}`, reopening, relisting, ">server " + call, `>server "id":10,"method":"tools/list"`},
		"a request during the stop goes to the next server": {opening, "sleeps", "host> " + call,
			`server> "method":"notifications/message"`, "exit", reopening, relisting, ">server " + call},
		"a list that changed is announced": {opening, dozes, "host> " + call, reopening, findsOtherTools(listTools), ">host " + toolsNews, ">server " + call},
		"a change is not announced for a server that never said it would be": {strings.Replace(opening, `"listChanged":true`, "", 1), dozes,
			"host> " + call, reopening, findsOtherTools(listTools), ">server " + call},
		"the call waits for a tool that comes late": {opening, dozes, "host> " + call, reopening,
			lists(1, listTools, `{"tools":[]}`), loads, lists(2, listTools, `{"tools":[]}`), "server> " + toolsNews, "wait 100ms",
			lists(3, listTools, `{ "tools" : ["a"], "ttlMs":5 }`), ">server " + call},
		"the call waits as long as the first server took to load": {handshake, "wait 1900ms", "stirs", dozes, "host> " + call, reopening,
			"wait 2s", "wait 500ms", ">server " + call},
		"the call waits for a server that works for longer than the first": {handshake, dozes, "host> " + call, reopening,
			"works 8s", "wait 8099ms", "wait 1ms", ">server " + call},
		"a server that never goes quiet gets the call in the end": {handshake, dozes, "host> " + call, reopening,
			"works 1h", "wait 34900ms", "wait 100ms", ">server " + call},
		"a call that is cancelled asleep starts nothing": {opening, dozes, "host> " + call, "host> " + cancelCall, "asleep"},
		"a call that is cancelled during the wake is not made": {opening, dozes, `host> "id":9,"method":"tools/call","params":"LONG"`,
			`host> "id":10,"method":"tools/call"`, "start", ">server " + hello, "host> " + cancelCall,
			"server> " + welcome, ">server " + ready, relisting, `>server "id":10,"method":"tools/call"`},
		"an answer is given with what is left of its lifetime, and then no more": {handshake, "host>> " + listTools,
			`server>> "id":1,"result":{"tools":["a"],"ttlMs":150000}`, dozes, "host> " + listTools,
			`>host {"id":1,"jsonrpc":"2.0","result":{"tools":["a"],"ttlMs":30000}}`, "wait 30s", "host> " + listTools, reopening, relisting, ">server " + listTools},
		"each server is given its own cursors": {handshake, "host>> " + listTools, `server>> "id":1,"result":{"nextCursor":"old2"}`,
			"host>> " + page("old2"), `server>> "id":1,"result":{"nextCursor":"old3"}`, dozes, "host> " + page("old3"), reopening,
			lists(1, listTools, `{"nextCursor":"x2"}`), `>server {"id":#2,"jsonrpc":"2.0","method":"tools/list","params":{"cursor":"x2"}}`, `server> "id":#2,"result":{"nextCursor":"x3"}`, loads,
			lists(3, listTools, `{"nextCursor":"y2"}`), `>server {"id":#4,"jsonrpc":"2.0","method":"tools/list","params":{"cursor":"y2"}}`, `server> "id":#4,"result":{"nextCursor":"y3"}`,
			`>server {"id":1,"jsonrpc":"2.0","method":"tools/list","params":{"cursor":"y3"}}`, `server>> "id":1,"result":{}`,
			"host>> " + listTools, `server>> "id":1,"result":{"nextCursor":"old3"}`, "host>> " + page("old3")},
		"a banner is passed on once, and does not keep it awake": {"server>> [INFO] Listening on stdio", opening, dozes, "host> " + call, "start", ">server " + hello,
			"server> [INFO] Listening on stdio again", "server> " + welcome, ">server " + ready, relisting, ">server " + call},
		"a batch from a waking server is answered": {handshake, dozes, "host> " + call, reopening, `
			server>> [{"jsonrpc":"2.0","id":0,"method":"ping"},{"jsonrpc":"2.0","id":1,"method":"ping"}]
			host>> [{"jsonrpc":"2.0","id":0,"result":{}}]
			host>> "id":1,"result":{}`, loads, ">server " + call},
		"a batch from a woken server is answered": {handshake, dozes, "host> " + call, reopening, loads, ">server " + call, `
			server>> [{"jsonrpc":"2.0","id":0,"method":"roots/list"}]
			host>> "id":0,"result":{}`},
		"a list that the server said had changed is not answered from memory": {opening, "server>> " + toolsNews, dozes,
			`host> "id":2,"method":"tools/list"`, reopening, relisting, `>server "id":2,"method":"tools/list"`},
		"an error that may pass is not answered from memory": {handshake, "host>> " + listTools, `server>> "id":1,"error":{"code":-32603}`, dozes,
			`host> "id":2,"method":"tools/list"`, reopening, relisting, `>server "id":2,"method":"tools/list"`},
		"start-up notifications are not repeated, but new ones pass": {handshake, `server>> "method":"notifications/message","params":1`, dozes,
			"host> " + call, reopening, `
			server> "method":"notifications/message","params":1
			server>> "method":"notifications/message","params":2`, loads, ">server " + call},
		"the call waits for the roots": {handshake, `
			server>> "id":0,"method":"roots/list"
			host>> "id":0,"result":{"roots":["r"]}`, listing, dozes, `host> "id":9,"method":"tools/call","params":"LONG"`, reopening, `
			wait 1s
			server> "id":5,"method":"roots/list"
			>server "id":5,"result":{"roots":["r"]}`, lists(1, listTools, `{"tools":["a"]}`), "wait 100ms", lists(2, listTools, `{"tools":["a"]}`), `>server "id":9,"method":"tools/call","params":"LONG"`},
		"roots that have changed come from the host, under a fresh ID": {handshake, `
			server>> "id":0,"method":"roots/list"
			host>> "id":0,"result":{"roots":["old"]}`, dozes, `host> "method":"notifications/roots/list_changed"`, reopening, `
			server> "id":0,"method":"roots/list"
			>host "id":"diewith-1","method":"roots/list"
			host> "id":0,"result":"late"
			host> "id":"diewith-1","result":{"roots":["new"]}
			>server "id":0,"result":{"roots":["new"]}`, loads, `>server "method":"notifications/roots/list_changed"`, dozes},
		"a server that no longer asks for roots is not waited for": {handshake, `
			server>> "id":0,"method":"roots/list"
			host>> "id":0,"result":{}`, dozes, "host> " + call, reopening, "wait 2599ms", "wait 1ms", ">server " + call},
		"a mapped ID is mapped in a long answer and in a cancellation": {handshake, `
			server>> "id":0,"method":"ping"
			host>> "id":0,"result":{}`, dozes, "host> " + call, reopening, loads, ">server " + call, `
			server> "id":0,"method":"sampling/createMessage"
			>host "id":"diewith-1","method":"sampling/createMessage"
			host> "result":"LONG","id":"diewith-1"
			>server "result":"LONG","id":0
			server>> "id":1,"method":"ping"
			server> "id":0,"method":"ping"
			>host "id":"diewith-2","method":"ping"
			server> "method":"notifications/cancelled","params":{"requestId":0}
			>host "method":"notifications/cancelled","params":{"requestId":"diewith-2"}`},
		"a discover that is never answered is passed over": {"host>> " + discovery, opening, dozes, "host> " + call, reopening, relisting, ">server " + call},
		"a discover that lost to initialize is not replayed": {"host>> " + discovery, "host>> " + hello, "server>> " + discovered, "server>> " + welcome,
			"awake handshake", "host>> " + ready, dozes, "host> " + call, reopening, loads, ">server " + call},
		"a discover that won over initialize is replayed": {"host>> " + discovery, "host>> " + hello, "server>> " + discovered, "server>> " + welcome,
			"host>> " + newList, "server>> " + someTools, dozes, "host> " + call, rediscovery, relists(newList), ">server " + call},
		"a listen outlives its server": {modernOpening, "sleeps", `server> "id":"l","result":{}`, "exit", "asleep", "host> " + call, rediscovery,
			findsOtherTools(newList), ">server " + listening, "server> " + heard, ">host " + toolsNews + "," + ofListen, ">server " + call},
		"a listen that is cancelled asleep is not replayed": {modernOpening, dozes, `host> "method":"notifications/cancelled","params":{"requestId":"l"}`,
			"asleep", "host> " + call, rediscovery, findsOtherTools(newList), ">server " + call},
		"a listen that the new server refuses is closed": {modernOpening, dozes, "host> " + call, rediscovery, relists(newList),
			">server " + listening, `server>> "id":"l","error":{}`, ">server " + call},
		"the newer revision has no ping to answer": {modernOpening, dozes, `host> "id":5,"method":"ping"`, "start", ">server " + discovery},
		"a server that dies as it wakes is tried again, with the listen still open": {modernOpening, dozes, "host> " + call, "start", ">server " + discovery,
			"exit it broke", refused("it broke"), "asleep", "host> " + call, rediscovery, relists(newList), ">server " + listening, "server> " + heard, ">server " + call},
		"a server that never answers is stopped, and tried again": {opening, dozes, "host> " + call, "start", ">server " + hello, "wait 44s", "wait 1s",
			refused("it was not ready after 45s"), "stopping", "server> " + welcome, "host> " + call, "exit", reopening, relisting, ">server " + call},
		"a stop that never ends does not hang a call": {opening, "sleeps", "host> " + call, "wait 45s", refused("its last start has not finished stopping"), "exit", "asleep"},
		"a server that refuses the handshake": {opening, dozes, "host> " + call, "start", ">server " + hello,
			`server> "id":0,"error":{"message":"no key"}`, refused("it refused initialize: no key"), "stopping"},
		"a server that has changed its revision": {opening, dozes, "host> " + call, "start", ">server " + hello, `server> "id":0,"result":{"protocolVersion":"x"}`,
			refused(`it now speaks revision \"x\" of the protocol, not \"2025-11-25\"; restart it from the host`)},
		"a server that dies awake answers nothing, as in a direct run": {opening, "host>> " + call, "exit it broke", "over"},
		"EOF asleep starts nothing":                                    {opening, dozes, "eof", "over"},
		"a call before EOF is still delivered":                         {opening, dozes, "host> " + call, "eof", reopening, relisting, ">server " + call},
		"text from the host wakes it, and passes":                      {opening, dozes, "host> hello?", reopening, relisting, ">server hello?", "awake not a JSON-RPC"},
	} {
		t.Run(name, func(t *testing.T) { play(t, false, script...) })
	}
}

func TestWhatKeepsAServerAwake(t *testing.T) {
	const sendsToPage = `server>> "id":0,"method":"elicitation/create","params":{"mode":"url","elicitationId":"e"}`
	const pageFinished = `server>> "method":"notifications/elicitation/complete","params":{"elicitationId":"e"}`
	const subscribed = `host>> "id":2,"method":"resources/subscribe","params":{"uri":"u"}` + "\n" + `server>> "id":2,"result":{}`
	for name, script := range map[string][]string{
		"no handshake":        {"awake handshake", opening, dozes},
		"a pending request":   {opening, "host>> " + call, "awake pending", `server>> "result":"LONG","id":9`, dozes},
		"one until cancelled": {opening, "host>> " + call, "awake pending", `host>> "method":"notifications/cancelled","params":{"requestId":9}`, dozes},
		"a question":          {opening, `server>> "id":0,"method":"roots/list"`, "awake host's answer", `host>> "id":0,"result":{}`, dozes},
		"a subscription": {opening, subscribed, "awake subscribes",
			`host>> "id":3,"method":"resources/unsubscribe","params":{"uri":"u"}`, `server>> "id":3,"result":{}`, dozes},
		"a subscription made again": {opening, `host>> "id":1,"method":"resources/unsubscribe","params":{"uri":"u"}`, subscribed,
			`server>> "id":1,"result":{}`, "awake subscribes"},
		"a listen to a resource": {strings.Replace(modernOpening, `"toolsListChanged":true`, `"resourceSubscriptions":["u"]`, 1), "awake subscribes"},
		"a listen not yet taken": {"host>> " + discovery, "server>> " + discovered, "host>> " + listening, "awake pending"},
		"a call that needs input": {opening, "host>> " + call, `server>> "id":9,"result":{"resultType":"input_required"}`,
			"host>> " + call, `server>> "id":9,"result":{}`, "awake host's answer",
			`host>> "id":10,"method":"tools/call","params":{"requestState":"s"}`, `server>> "id":10,"result":{"structuredContent":{"taskId":1}}`, dozes},
		"a web page, until the user has finished": {opening, "host>> " + call, sendsToPage, `host>> "id":0,"result":{"action":"accept"}`,
			`server>> "id":9,"result":{}`, "awake web page", pageFinished, dozes},
		"not a web page that was declined": {opening, "host>> " + call, sendsToPage, `host>> "id":0,"result":{"action":"decline"}`, `server>> "id":9,"result":{}`, dozes},
		"a web page that an error asks for": {opening, "host>> " + call,
			`server>> "id":9,"error":{"code":-32042,"data":{"elicitations":[{"elicitationId":"e"}]}}`, "awake web page", pageFinished, dozes},
		"a long start":                     {opening, "works 40s", "awake after its start"},
		"instructions that name /tmp":      {strings.Replace(opening, `"capabilities"`, `"instructions":"See /tmp/x1/a.","capabilities"`, 1), "awake temporary"},
		"instructions that name $TMPDIR":   {strings.Replace(opening, `"capabilities"`, `"instructions":"See \/scratch\/x1.","capabilities"`, 1), "awake temporary"},
		"nothing to try a new server with": {"host>> " + call, `server>> "id":9,"result":{}`, "awake asked nothing"},
		"a task":                           {opening, "host>> " + call, `server>> "id":9,"result":{"task":{"taskId":"t"}}`, "awake task"},
		"a late notification":              {opening, "wait 6s", `server>> "method":"notifications/message"`, "awake notifications"},
		"a request of its own":             {opening, `server>> "id":0,"method":"elicitation/create"`, `host>> "id":0,"result":{}`, "awake elicitation/create"},
		"a new capability":                 {strings.Replace(opening, `"experimental"`, `"teleport"`, 1), "awake teleport"},
		"an experiment":                    {strings.Replace(opening, `"experimental":{}`, `"experimental":{"claude/channel":{}}`, 1), "awake claude/channel"},
		"text after the handshake":         {opening, "server>> Listening on stdio", "awake not a JSON-RPC"},
		"a batch":                          {opening, `host>> [{"id":5,"method":"ping"}]`, "awake not a JSON-RPC"},
		"a long list":                      {handshake, "host>> " + listTools, `server>> "id":1,"result":"LONG"`, "awake too long"},
		"a second handshake":               {opening, handshake, "awake twice"},
		"an ID used twice":                 {opening, "host>> " + call, "host>> " + call, `server>> "id":9,"result":1`, "awake kept track"},
	} {
		t.Run(name, func(t *testing.T) { play(t, true, script...) })
	}
}

func TestWhatItsProcessesDoPutsSleepOff(t *testing.T) {
	for why, do := range map[string]func(*fakeProcesses){
		"it listens":                    func(f *fakeProcesses) { f.listener = "it listens" },
		"it watches files":              func(f *fakeProcesses) { f.watches.Files = true },
		"it gets messages from the sys": func(f *fakeProcesses) { f.watches.Messages++ },
		"it keeps writing":              func(f *fakeProcesses) { f.written++ },
	} {
		d := play(t, false, opening, "wait 10s")
		for range 20 {
			do(&d.processes)
			d.wait(10 * time.Second)
		}
		if d.s.Phase() != Awake || !strings.HasPrefix(d.s.Why(), why) {
			t.Errorf("%s: the phase is %d, because %q", why, d.s.Phase(), d.s.Why())
		}
		d.processes.listener, d.processes.watches.Files = "", false
		d.event("sleeps", "")
	}
}

func TestAServerThatCannotSleepAnswersItsOwnPings(t *testing.T) {
	d := play(t, false, opening)
	d.processes.listener = "it listens"
	d.wait(after)
	d.step("host>>", `"id":2,"method":"ping"`)
}

func TestACalledServerNamesTheFlagThatWouldLetItSleep(t *testing.T) {
	play(t, false, opening, "host>> "+call, "awake --stateless")
}

func TestResourcesAreListedAfreshAfterACall(t *testing.T) {
	const listResources = `"id":1,"method":"resources/list"`
	play(t, true, handshake, "host>> "+listResources, `server>> "id":1,"result":{}`, "host>> "+call, `server>> "id":9,"result":{}`, dozes,
		"host> "+listResources, "start", ">server "+hello)
}

func TestSleepComesOnTime(t *testing.T) {
	d := play(t, false, "wait 7s", opening)
	d.wait(after - time.Millisecond)
	if d.s.Phase() != Awake {
		t.Error("it was stopped early")
	}
	d.wait(time.Millisecond)
	if d.s.Phase() != Stopping {
		t.Error("it was not stopped")
	}
}

func TestAStreamThatIsNotLinesIsNotHeldBack(t *testing.T) {
	const framed = "Content-Length: 2\r\n\r\n{}"
	s := New(Options{After: after}, &fakeProcesses{})
	s.FromHost(0, []byte(framed))
	s.FromServer(0, []byte("> "))
	if s.ToServer.String() != framed || s.ToHost.String() != "> " {
		t.Errorf("the server got %q, and the host %q", &s.ToServer, &s.ToHost)
	}
}

func TestALongCallIsRefusedOnceItsIDHasCome(t *testing.T) {
	d := play(t, false, opening, dozes)
	d.s.FromHost(d.now, []byte(`{"method":"tools/call","params":"`+strings.Repeat("x", mostHeld)))
	if d.s.WantsHost() {
		t.Error("there is no limit to what is held")
	}
	d.s.End("it broke")
	if !d.s.WantsHost() {
		t.Fatal("the rest of the call is not wanted")
	}
	d.s.FromHost(d.now, []byte(`","id":9}`+"\n"))
	d.step(">host", strings.TrimPrefix(refused("it broke"), ">host "))
}
