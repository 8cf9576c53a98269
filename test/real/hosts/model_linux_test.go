package hosts

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/test/testbed"
)

// leaveNetwork gives the calling goroutine, and all that it starts, a network
// with nothing but loopback. Its thread ends with it.
func leaveNetwork(b *testbed.Bed) {
	runtime.LockOSThread()
	b.Check(unix.Unshare(unix.CLONE_NEWNET))
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	b.Check(err)
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	b.Check(err)
	loopback.SetUint16(unix.IFF_UP)
	b.Check(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
}

type object = map[string]any

// toolUse is a model's request for a tool, by the name that the host gave it.
type toolUse struct {
	id, namespace, name string
	arguments           object
}

// dialect gives the events of a model's reply in one API. A nil use ends the conversation.
type dialect func(use *toolUse) []object

func messagesAPI(use *toolUse) []object {
	block, delta, reason := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "done"}, "end_turn"
	if use != nil {
		block = object{"type": "tool_use", "id": use.id, "name": use.name, "input": object{}}
		delta, reason = object{"type": "input_json_delta", "partial_json": encode(use.arguments)}, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	return []object{
		{"type": "message_start", "message": object{
			"id": "message_" + fmt.Sprint(block["id"]), "type": "message", "role": "assistant", "model": "mock", "content": []any{}, "usage": usage,
		}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": usage},
		{"type": "message_stop"},
	}
}

func responsesAPI(use *toolUse) []object {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "done"}}}
	if use != nil {
		item = object{"type": "function_call", "call_id": use.id, "name": use.name, "arguments": encode(use.arguments)}
		if use.namespace != "" {
			item["namespace"] = use.namespace
		}
	}
	return []object{{"type": "response.output_item.done", "item": item}, {"type": "response.completed", "response": object{"id": "1"}}}
}

func geminiAPI(use *toolUse) []object {
	part := object{"text": "done"}
	if use != nil {
		part = object{"functionCall": object{"name": use.name, "args": use.arguments}}
	}
	return []object{{"candidates": []object{{"finishReason": "STOP", "content": object{"role": "model", "parts": []object{part}}}}}}
}

func encode(value any) string {
	encoded, _ := json.Marshal(value) // it is plain data
	return string(encoded)
}

// turn is a request of the host's, which waits until it is answered.
type turn struct {
	// tools is the JSON of the tools on offer, and result the text of the latest result.
	tools, result string
	answer        chan<- *toolUse
}

// startModel stands in for a model's API. A request that offers no tool, such as
// for a title, is answered at once. The others are the test's to answer.
func startModel(t testbed.T, b *testbed.Bed, speak dialect) (url string, _ <-chan turn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	b.Check(err)
	turns := make(chan turn)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Tools, Messages, Input, Contents []any }
		if json.NewDecoder(r.Body).Decode(&request) != nil || strings.Contains(r.URL.Path, "count") {
			http.NotFound(w, r)
			return
		}
		var use *toolUse
		if len(request.Tools) > 0 {
			answer := make(chan *toolUse, 1)
			select {
			case turns <- turn{encode(request.Tools), latestResult(slices.Concat(request.Messages, request.Input, request.Contents)), answer}:
			case <-r.Context().Done():
			}
			select {
			case use = <-answer:
			case <-r.Context().Done():
			}
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range speak(use) {
			if kind, named := event["type"]; named {
				fmt.Fprintf(w, "event: %s\n", kind)
			}
			fmt.Fprintf(w, "data: %s\n\n", encode(event))
		}
	})}
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	t.Cleanup(func() { _ = server.Close() })
	return "http://" + listener.Addr().String(), turns
}

// latestResult returns the strings in a conversation's last tool result, a line each.
func latestResult(conversation []any) string {
	var lines []string
	walk(conversation, func(value any) {
		if part, _ := value.(object); part["type"] == "tool_result" || part["type"] == "function_call_output" || part["functionResponse"] != nil {
			lines = nil
			walk([]any{part["content"], part["output"], part["functionResponse"]}, func(value any) {
				if line, ok := value.(string); ok {
					lines = append(lines, line)
				}
			})
		}
	})
	return strings.Join(lines, "\n")
}

func walk(value any, visit func(any)) {
	visit(value)
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			walk(element, visit)
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if key != "type" {
				walk(value[key], visit)
			}
		}
	}
}
