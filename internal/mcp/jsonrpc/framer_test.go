package jsonrpc

import (
	"bytes"
	"encoding/json"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// line is what became of one line's pieces.
type line struct {
	text   string
	kind   Kind
	id     ID
	method string
	failed bool
	// renamed is the text with "new" for its ID.
	renamed string
	whole   bool
}

func frame(t *testing.T, stream []byte, limit, step int) (lines []line) {
	t.Helper()
	f, open := Framer{Limit: limit}, false
	take := func(p Piece) {
		if p.First == open {
			t.Fatalf("First is %v in %+v", p.First, p)
		}
		open = !p.Last
		if p.First {
			lines = append(lines, line{whole: p.Last})
		}
		l := &lines[len(lines)-1]
		l.text, l.renamed = l.text+string(p.Bytes), l.renamed+string(p.WithID(`"new"`))
		l.kind, l.id, l.method, l.failed = p.Kind, p.ID, p.Method, p.Failed
	}
	for part := range slices.Chunk(stream, step) {
		f.Feed(part, take)
		if limit > 0 && len(f.kept) > limit+longestToken+step {
			t.Fatalf("%d bytes are kept, with a limit of %d", len(f.kept), limit)
		}
	}
	f.Finish(take)
	return lines
}

var samples = []line{
	{text: `{"jsonrpc":"2.0","id":1,"method":"ping"}`, kind: Request, id: "1", method: "ping"},
	{text: `{"result":{"id":9,"method":"x","a":["}","\"","\\"]},"id":"a\"b"}`, kind: Response, id: `"a\"b"`},
	{text: ` { "id" :	-7 , "error" : {"code":1} } ` + "\r", kind: Response, id: "-7", failed: true},
	{text: `{"method":"notifications\/initialized","params":{"id":1}}`, kind: Notification, method: "notifications/initialized"},
	{text: `{"id":0,"result":null}`, kind: Response, id: "0"},
	{text: ``},
	{text: `Server running on stdio`},
	{text: `[{"id":1,"method":"ping"}]`},
	{text: "\uFEFF" + `{"id":1,"method":"ping"}`},
	{text: `{"id":null,"error":{}}`},
	{text: `{"id":{},"result":1}`},
	{text: `{"id":1,"id":2,"result":1}`},
	{text: `{"\u0069d":1,"method":"ping"}`},
	{text: `{"id":1,"result":1,"error":1}`},
	{text: `{"id":1,"method":7}`},
	{text: `{"id":1,"method":"ping"} {}`},
	{text: `{"id":1,"method":"ping"`},
	{text: `{"id":"` + strings.Repeat("x", longestToken) + `","method":"ping"}`},
}

func TestALineIsKnownHoweverItIsCut(t *testing.T) {
	for _, want := range samples {
		for _, limit := range []int{0, 5} {
			for _, step := range []int{1, 2, 7, 1000} {
				got := frame(t, []byte(want.text+"\n"), limit, step)[0]
				if got.text != want.text+"\n" || got.kind != want.kind || got.method != want.method || got.failed != want.failed {
					t.Errorf("limit %d, step %d: got %+v, want %+v", limit, step, got, want)
				}
				at := strings.LastIndex(want.text, string(want.id))
				if want.id != "" && (got.id != want.id || got.renamed != want.text[:at]+`"new"`+want.text[at+len(want.id):]+"\n") {
					t.Errorf("limit %d, step %d: the ID of %s is %s, and gives %s", limit, step, want.text, got.id, got.renamed)
				}
			}
		}
	}
}

func TestBadJSONInsideAGoodEnvelopeIsUnparsed(t *testing.T) {
	for _, text := range []string{`{"id":1,"result":[1,,2]}` + "\n", `{"id":1,"result":1}`} {
		if got := frame(t, []byte(text), 0, 3); len(got) != 1 || got[0].kind != Unparsed || got[0].text != text {
			t.Errorf("%q gave %+v", text, got)
		}
	}
}

func TestAHundredMegabytesAllocateLittle(t *testing.T) {
	var (
		f             Framer
		last          Piece
		passed        int
		before, after runtime.MemStats
	)
	take := func(p Piece) { last, passed = p, passed+len(p.Bytes) }
	filler := bytes.Repeat([]byte("x"), 64<<10)
	runtime.ReadMemStats(&before)
	f.Feed([]byte(`{"result":"`), take)
	for passed < 100<<20 {
		f.Feed(filler, take)
	}
	f.Feed([]byte(`","id":5}`+"\n"), take)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; last.Kind != Response || last.ID != "5" || used > 8*LongestWhole {
		t.Errorf("got kind %d and ID %s, and allocated %d bytes", last.Kind, last.ID, used)
	}
}

// FuzzFramer holds the framer to encoding/json, and to itself under other cuts.
func FuzzFramer(f *testing.F) {
	for i, sample := range samples {
		f.Add([]byte(sample.text+"\n"+samples[i/2].text+"\n"), uint8(i), uint8(i))
	}
	f.Fuzz(func(t *testing.T, stream []byte, limit, step uint8) {
		whole, cut := frame(t, stream, 0, len(stream)+1), frame(t, stream, int(limit)+1, int(step)+1)
		var passed string
		for i, got := range cut {
			passed += got.text
			got.whole = true
			if (whole[i].kind != Unparsed || json.Valid([]byte(got.text))) && got != whole[i] {
				t.Errorf("in pieces %+v, but whole %+v", got, whole[i])
			}
		}
		if passed != string(stream) {
			t.Errorf("%q became %q", stream, passed)
		}
		for _, got := range whole {
			if got.kind != Unparsed {
				checkAgainstJSON(t, got)
			}
		}
	})
}

func checkAgainstJSON(t *testing.T, got line) {
	var members, renamed map[string]json.RawMessage
	var method string
	if json.Unmarshal([]byte(got.text), &members) != nil || json.Unmarshal([]byte(got.renamed), &renamed) != nil {
		t.Fatalf("not JSON: %+v", got)
	}
	_ = json.Unmarshal(members["method"], &method)
	if string(members["id"]) != string(got.id) || method != got.method || (members["error"] != nil) != got.failed ||
		got.id != "" && string(renamed["id"]) != `"new"` || (got.kind == Response) != (method == "") {
		t.Errorf("misread: %+v", got)
	}
}
