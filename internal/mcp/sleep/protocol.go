package sleep

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/mcp/jsonrpc"
)

// The methods that matter here. Any other request is a call.
const (
	initialize   = "initialize"
	discover     = "server/discover"
	ping         = "ping"
	setLevel     = "logging/setLevel"
	listen       = "subscriptions/listen"
	subscribe    = "resources/subscribe"
	unsubscribe  = "resources/unsubscribe"
	callTool     = "tools/call"
	listRoots    = "roots/list"
	initialized  = "notifications/initialized"
	cancelled    = "notifications/cancelled"
	progress     = "notifications/progress"
	rootsChanged = "notifications/roots/list_changed"
	acknowledged = "notifications/subscriptions/acknowledged"
)

// The keys of _meta that revision 2026-07-28 added.
const (
	reservedPrefix = "io.modelcontextprotocol/"
	versionKey     = reservedPrefix + "protocolVersion"
	listenKey      = reservedPrefix + "subscriptionId"
)

// family is the lists that one notification is about.
type family string

var families = []family{"tools", "prompts", "resources"}

// changed is the method that says that the lists have changed.
func (f family) changed() string { return "notifications/" + string(f) + "/list_changed" }

// filter is the key by which a listen asks for that.
func (f family) filter() string { return string(f) + "ListChanged" }

// familyListed returns the family that a method lists, or "".
func familyListed(method string) family {
	switch method {
	case "tools/list", "prompts/list", "resources/list", "resources/templates/list":
		name, _, _ := strings.Cut(method, "/")
		return family(name)
	}
	return ""
}

// familyChanged returns the family that a notification says has changed, or "".
func familyChanged(method string) family {
	if i := slices.IndexFunc(families, func(f family) bool { return f.changed() == method }); i >= 0 {
		return families[i]
	}
	return ""
}

// isCall reports whether a request may leave the server with something to remember.
func isCall(method string) bool {
	return familyListed(method) == "" && !slices.Contains([]string{initialize, discover, ping, setLevel, listen}, method)
}

// object is a JSON object whose values are as they were spelled.
type object map[string]json.RawMessage

// objectAt returns the object that some keys lead to, or nil if there is none.
func objectAt(data []byte, keys ...string) (found object) {
	if json.Unmarshal(data, &found) != nil {
		return nil
	}
	if len(keys) == 0 {
		return found
	}
	return objectAt(found[keys[0]], keys[1:]...)
}

func (o object) text(key string) (value string) {
	_ = json.Unmarshal(o[key], &value) // anything but a string is none
	return value
}

func params(p jsonrpc.Piece) object { return objectAt(p.Bytes, "params") }

func meta(p jsonrpc.Piece) object { return objectAt(p.Bytes, "params", "_meta") }

// cancelledID returns the request that a cancellation is about.
func cancelledID(p jsonrpc.Piece) jsonrpc.ID { return jsonrpc.ID(params(p)["requestId"]) }

// questionKey is equal for two requests that ask the same. Progress tokens and
// tracing, which differ each time, do not count.
func questionKey(p jsonrpc.Piece) string {
	asked, reserved := params(p), meta(p)
	delete(asked, "_meta")
	maps.DeleteFunc(reserved, func(key string, _ json.RawMessage) bool { return !strings.HasPrefix(key, reservedPrefix) })
	return fmt.Sprintf("%s %q %q", p.Method, asked, reserved) // which sorts the keys
}

// isLasting reports whether the same request would get this answer again. Of the
// errors, only that for an unknown method would.
func isLasting(answer jsonrpc.Piece) bool {
	return !answer.Failed || string(objectAt(answer.Bytes, "error")["code"]) == "-32601"
}

// unknownCapability returns one that the answer to initialize or discover declares,
// and that may have the server work unasked.
func unknownCapability(answer jsonrpc.Piece) string {
	declared := objectAt(answer.Bytes, "result", "capabilities")
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		switch name {
		case "tools", "prompts", "resources", "logging", "completions", "tasks":
		case "experimental", "extensions":
			for _, inner := range slices.Sorted(maps.Keys(objectAt(declared[name]))) {
				if inner != reservedPrefix+"tasks" && inner != reservedPrefix+"ui" {
					return inner
				}
			}
		default:
			if string(declared[name]) != "null" {
				return name
			}
		}
	}
	return ""
}

// listensToLists reports whether a listen asks for nothing but changes to lists.
func listensToLists(request jsonrpc.Piece) bool {
	for key, value := range objectAt(request.Bytes, "params", "notifications") {
		isList := slices.ContainsFunc(families, func(f family) bool { return f.filter() == key })
		if !isList && !slices.Contains([]string{"false", "null", "[]"}, string(value)) {
			return false
		}
	}
	return true
}

// unfinished says whether a call's result leaves it to be continued: as a task,
// or once the host has come back with some input.
func unfinished(answer jsonrpc.Piece) (task, input bool) {
	if !bytes.Contains(answer.Bytes, []byte(`"taskId"`)) && !bytes.Contains(answer.Bytes, []byte(`"input_required"`)) {
		return false, false // which spares most results a parse
	}
	result := objectAt(answer.Bytes, "result")
	return result["task"] != nil || result["taskId"] != nil, result.text("resultType") == "input_required"
}

// message builds a line from the members that follow the version.
func message(format string, args ...any) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0",`+format+"}\n", args...)
}

func refusal(id jsonrpc.ID, why string) []byte {
	const internalError = -32603
	quoted, _ := json.Marshal(why) // any string can be
	return message(`"id":%s,"error":{"code":%d,"message":%s}`, id, internalError, quoted)
}

// withCancelledID returns a cancellation that is about another ID.
func withCancelledID(p jsonrpc.Piece, id jsonrpc.ID) []byte {
	changed := params(p)
	changed["requestId"] = json.RawMessage(id)
	encoded, _ := json.Marshal(changed) // it has just been parsed
	return message(`"method":%q,"params":%s`, cancelled, encoded)
}
