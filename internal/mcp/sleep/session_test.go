package sleep

import (
	"strings"
	"testing"
	"time"
)

const (
	hello     = `"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}`
	welcome   = `"id":0,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"experimental":{}}}`
	ready     = `"method":"notifications/initialized"`
	listTools = `"id":1,"method":"tools/list"`
	someTools = `"id":1,"result":{"tools":["a"]}`
	call      = `"id":9,"method":"tools/call"`
	toolsNews = `"method":"notifications/tools/list_changed"`

	handshake = "host>> " + hello + "\nserver>> " + welcome + "\nhost>> " + ready + "\n"
	listing   = "host>> " + listTools + "\nserver>> " + someTools + "\n"
	opening   = handshake + listing
	dozes     = "sleeps\nexit\nasleep\n"
	reopening = "start\n>server " + hello + "\nserver> " + welcome + "\n>server " + ready + "\n"
	relisting = ">server " + listTools + "\nserver> " + someTools + "\n"
	rootsTail = `>server "id":"diewith-ping","method":"ping"
		server> "id":"diewith-ping","result":{}
		wait 49ms
		wait 1ms
		`

	version    = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`
	discovery  = `"id":"d","method":"server/discover","params":{` + version + `}`
	discovered = `"id":"d","result":{"capabilities":{"extensions":{"io.modelcontextprotocol/ui":{}}}}`
	listening  = `"id":"l","method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},` + version + `}`
	ofListen   = `"params":{"_meta":{"io.modelcontextprotocol/subscriptionId":"l"}}`
	heard      = `"method":"notifications/subscriptions/acknowledged",` + ofListen
	newList    = `"id":1,"method":"tools/list","params":{` + version + `}`

	modernOpening = "host>> " + discovery + "\nserver>> " + discovered + "\nhost>> " + listening + "\nserver>> " + heard +
		"\nhost>> " + newList + "\nserver>> " + someTools + "\n"
	rediscovery = "start\n>server " + discovery + "\nserver> " + discovered + "\n>server " + newList + "\n"
)

func refused(id, cause string) string {
	return `>host "id":` + id + `,"error":{"code":-32603,"message":"diewith could not wake the server: ` + cause + `"}`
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
		"pings and recorded lists do not put sleep off": {opening, "wait 50s", listing, `
			host>> "id":2,"method":"ping"
			server>> "id":2,"error":{"code":-32601}
			wait 11s
			exit
			host> "id":3,"method":"ping"
			>host "id":3,"error":{"code":-32601}`},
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
		"a list that changed is announced": {opening, dozes, "host> " + call, reopening, ">server " + listTools,
			"server> " + toolsNews, `server> "id":1,"result":{"tools":["b"]}`, ">host " + toolsNews, ">server " + call},
		"a list that the server said had changed is not answered from memory": {opening, "server>> " + toolsNews, dozes,
			`host> "id":2,"method":"tools/list"`, reopening, relisting, `>server "id":2,"method":"tools/list"`},
		"an error that may pass is not answered from memory": {handshake, "host>> " + listTools, `server>> "id":1,"error":{"code":-32603}`, dozes,
			`host> "id":2,"method":"tools/list"`, reopening, relisting, `>server "id":2,"method":"tools/list"`},
		"start-up notifications are not repeated, but new ones pass": {handshake, `server>> "method":"notifications/message","params":1`, listing, dozes,
			"host> " + call, reopening, ">server " + listTools, `
			server> "method":"notifications/message","params":1
			server>> "method":"notifications/message","params":2`, "server> " + someTools, ">server " + call},
		"the call waits for the roots": {handshake, `
			server>> "id":0,"method":"roots/list"
			host>> "id":0,"result":{"roots":["r"]}`, listing, dozes, `host> "id":9,"method":"tools/call","params":"LONG"`, reopening, `
			wait 1s
			server> "id":5,"method":"roots/list"
			>server "id":5,"result":{"roots":["r"]}`, rootsTail, relisting, `>server "id":9,"method":"tools/call","params":"LONG"`},
		"roots that have changed come from the host, under a fresh ID": {handshake, `
			server>> "id":0,"method":"roots/list"
			host>> "id":0,"result":{"roots":["old"]}`, dozes, `host> "method":"notifications/roots/list_changed"`, reopening, `
			server> "id":0,"method":"roots/list"
			>host "id":"diewith-1","method":"roots/list"
			host> "id":0,"result":"late"
			host> "id":"diewith-1","result":{"roots":["new"]}
			>server "id":0,"result":{"roots":["new"]}`, rootsTail, `>server "method":"notifications/roots/list_changed"`, dozes},
		"a server that no longer asks for roots is not waited for": {handshake, `
			server>> "id":0,"method":"roots/list"
			host>> "id":0,"result":{}`, dozes, "host> " + call, reopening, `
			wait 2s
			>server "id":"diewith-ping","method":"ping"
			wait 3s`, ">server " + call, `server> "id":"diewith-ping","result":{}`},
		"a mapped ID is mapped in a long answer and in a cancellation": {handshake, `
			server>> "id":0,"method":"ping"
			host>> "id":0,"result":{}`, dozes, "host> " + call, reopening, ">server " + call, `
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
			"awake handshake", "host>> " + ready, dozes, "host> " + call, reopening, ">server " + call},
		"a discover that won over initialize is replayed": {"host>> " + discovery, "host>> " + hello, "server>> " + discovered, "server>> " + welcome,
			"host>> " + newList, "server>> " + someTools, dozes, "host> " + call, rediscovery, "server> " + someTools, ">server " + call},
		"a listen outlives its server": {modernOpening, "sleeps", `server> "id":"l","result":{}`, "exit", "asleep", "host> " + call, rediscovery,
			`server> "id":1,"result":{"tools":["b"]}`, ">server " + listening, "server> " + heard, ">host " + toolsNews + "," + ofListen, ">server " + call},
		"a listen that is cancelled asleep is not replayed": {modernOpening, dozes, `host> "method":"notifications/cancelled","params":{"requestId":"l"}`,
			"asleep", "host> " + call, rediscovery, `server> "id":1,"result":{"tools":["b"]}`, ">server " + call},
		"a listen that the new server refuses is closed": {modernOpening, dozes, "host> " + call, rediscovery, "server> " + someTools,
			">server " + listening, `server>> "id":"l","error":{}`, ">server " + call},
		"the newer revision has no ping to answer": {modernOpening, dozes, `host> "id":5,"method":"ping"`, "start", ">server " + discovery},
		"a server that dies as it wakes": {modernOpening, dozes, "host> " + call, "start", ">server " + discovery, "exit it broke",
			refused("9", "it broke"), refused(`"l"`, "it broke"), "over"},
		"a server that never answers": {opening, dozes, "host> " + call, "start", ">server " + hello, "wait 2m", refused("9", "it was not ready after 2 minutes"), "over"},
		"a server that refuses the handshake": {opening, dozes, "host> " + call, "start", ">server " + hello,
			`server> "id":0,"error":{"message":"no key"}`, refused("9", "it refused initialize: no key"), "over"},
		"a server that has changed its revision": {opening, dozes, "host> " + call, "start", ">server " + hello, `server> "id":0,"result":{"protocolVersion":"x"}`,
			refused("9", `it now speaks revision \"x\" of the protocol, not \"2025-11-25\"; restart it from the host`)},
		"a server that dies awake answers nothing, as in a direct run": {opening, "host>> " + call, "exit it broke", "over"},
		"EOF asleep starts nothing":                                    {opening, dozes, "eof", "over"},
		"a call before EOF is still delivered":                         {opening, dozes, "host> " + call, "eof", reopening, relisting, ">server " + call},
		"text from the host wakes it, and passes":                      {opening, dozes, "host> hello?", reopening, relisting, ">server hello?", "awake not a JSON-RPC"},
	} {
		t.Run(name, func(t *testing.T) { play(t, false, script...) })
	}
}

func TestWhatKeepsAServerAwake(t *testing.T) {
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
		"a call that needs input": {opening, "host>> " + call, `server>> "id":9,"result":{"resultType":"input_required"}`, "awake host's answer",
			`host>> "id":10,"method":"tools/call"`, `server>> "id":10,"result":{"structuredContent":{"taskId":1}}`, dozes},
		"a task":               {opening, "host>> " + call, `server>> "id":9,"result":{"task":{"taskId":"t"}}`, "awake task"},
		"a late notification":  {opening, "wait 6s", `server>> "method":"notifications/message"`, "awake notifications"},
		"a request of its own": {opening, `server>> "id":0,"method":"elicitation/create"`, `host>> "id":0,"result":{}`, "awake elicitation/create"},
		"a new capability":     {strings.Replace(opening, `"tools":{}`, `"teleport":{}`, 1), "awake teleport"},
		"an experiment":        {strings.Replace(opening, `"experimental":{}`, `"experimental":{"claude/channel":{}}`, 1), "awake claude/channel"},
		"a banner":             {"server>> Listening on stdio", opening, "awake not a JSON-RPC"},
		"a batch":              {opening, `host>> [{"id":5,"method":"ping"}]`, "awake not a JSON-RPC"},
		"a long list":          {handshake, "host>> " + listTools, `server>> "id":1,"result":"LONG"`, "awake too long"},
		"a second handshake":   {opening, handshake, "awake twice"},
		"an ID used twice":     {opening, "host>> " + call, "host>> " + call, `server>> "id":9,"result":1`, "awake kept track"},
	} {
		t.Run(name, func(t *testing.T) { play(t, true, script...) })
	}
}

func TestWorkThatALookFindsPutsSleepOff(t *testing.T) {
	d := play(t, false, opening)
	for range 5 {
		if d.now = d.s.Due(); !d.s.Tick(d.now) {
			t.Fatalf("no look at %v", d.now)
		}
		d.s.Saw("it listens")
	}
	if d.s.Phase() != Awake || d.s.Why() != "it listens" {
		t.Errorf("the phase is %d, because %q", d.s.Phase(), d.s.Why())
	}
	d.event("sleeps", "")
}

func TestSleepComesOnTime(t *testing.T) {
	d := play(t, false, "wait 7s", opening)
	if d.wait(after - time.Millisecond); d.s.Phase() != Awake {
		t.Error("it was stopped early")
	}
	if d.wait(time.Millisecond); d.s.Phase() != Stopping {
		t.Error("it was not stopped")
	}
}

func TestAStreamThatIsNotLinesIsNotHeldBack(t *testing.T) {
	const framed = "Content-Length: 2\r\n\r\n{}"
	s := New(Options{After: after})
	s.FromHost(0, []byte(framed))
	s.FromServer(0, []byte("> "))
	if s.ToServer.String() != framed || s.ToHost.String() != "> " {
		t.Errorf("the server got %q, and the host %q", &s.ToServer, &s.ToHost)
	}
}

func TestALongCallIsRefusedOnceItsIDHasCome(t *testing.T) {
	d := play(t, false, opening, dozes)
	d.s.FromHost(d.now, []byte(`{"method":"tools/call","params":"`+strings.Repeat("x", backlog)))
	if d.s.WantsHost() {
		t.Error("there is no limit to what is held")
	}
	if d.s.End("it broke"); !d.s.WantsHost() {
		t.Fatal("the rest of the call is not wanted")
	}
	d.s.FromHost(d.now, []byte(`","id":9}`+"\n"))
	d.step(">host", strings.TrimPrefix(refused("9", "it broke"), ">host "))
}

func TestAServerThatDiesWithNothingToReplayHasItsCallRefused(t *testing.T) {
	play(t, true, "host>> "+call, `server>> "id":9,"result":{}`, dozes, "host> "+call, "start", ">server "+call, "exit it broke", refused("9", "it broke"))
}
