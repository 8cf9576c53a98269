package sleep

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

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

	elicit              = "elicitation/create"
	elicitationComplete = "notifications/elicitation/complete"
)

// The keys of _meta that revision 2026-07-28 added.
const (
	reservedPrefix = "io.modelcontextprotocol/"
	versionKey     = reservedPrefix + "protocolVersion"
	listenKey      = reservedPrefix + "subscriptionId"
)

// family is the lists that one notification is about.
type family string

const resources family = "resources"

var families = []family{"tools", "prompts", resources}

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

func (o object) isTrue(key string) bool { return string(o[key]) == "true" }

func result(p jsonrpc.Piece) object { return objectAt(p.Bytes, "result") }

func params(p jsonrpc.Piece) object { return objectAt(p.Bytes, "params") }

func meta(p jsonrpc.Piece) object { return objectAt(p.Bytes, "params", "_meta") }

// cancelledID returns the request that a cancellation is about.
func cancelledID(p jsonrpc.Piece) jsonrpc.ID { return jsonrpc.ID(params(p)["requestId"]) }

// questionKey is equal for two requests that ask the same. Progress tokens and
// tracing, which differ each time, do not count, and nor does the page.
func questionKey(p jsonrpc.Piece) string {
	asked, reserved := params(p), meta(p)
	delete(asked, "_meta")
	delete(asked, "cursor")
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
	found := result(answer)
	return found["task"] != nil || found["taskId"] != nil, found.text("resultType") == "input_required"
}

// bringsInput reports whether a call is the host's second try at one that asked for input.
func bringsInput(request jsonrpc.Piece) bool {
	if !bytes.Contains(request.Bytes, []byte(`"inputResponses"`)) && !bytes.Contains(request.Bytes, []byte(`"requestState"`)) {
		return false // which spares most calls a parse
	}
	given := params(request)
	return given["inputResponses"] != nil || given["requestState"] != nil
}

// elicitationID names the web page that a server's message sends the user to, or says
// that the user has finished with. It is "" for any other message.
func elicitationID(p jsonrpc.Piece) string {
	if p.Method != elicit && p.Method != elicitationComplete {
		return ""
	}
	return params(p).text("elicitationId")
}

// isDeclined reports whether the host's answer to an elicitation is that the user will not go on.
func isDeclined(answer jsonrpc.Piece) bool { return result(answer).text("action") != "accept" }

// requiredElicitations names the web pages that an error says the user must visit first.
func requiredElicitations(answer jsonrpc.Piece) (ids []string) {
	if !answer.Failed {
		return nil
	}
	var required []object
	_ = json.Unmarshal(objectAt(answer.Bytes, "error", "data")["elicitations"], &required) // other errors have none
	for _, elicitation := range required {
		ids = append(ids, elicitation.text("elicitationId"))
	}
	return ids
}

// lifetimeOf returns an answer's ttlMs, if it has one. One that makes no sense is 0.
func lifetimeOf(answer jsonrpc.Piece) (lifetime time.Duration, given bool) {
	const century = 100 * 365 * 24 * time.Hour
	spelled, given := result(answer)["ttlMs"]
	var milliseconds float64
	_ = json.Unmarshal(spelled, &milliseconds)
	return time.Duration(min(max(milliseconds, 0)*float64(time.Millisecond), float64(century))), given
}

// isPlainText reports whether a line holds nothing that could be a message, as a
// banner or a line of a log does not.
func isPlainText(p jsonrpc.Piece) bool {
	return p.Kind == jsonrpc.Unparsed && p.Whole() && !bytes.Contains(p.Bytes, []byte(`"jsonrpc"`)) && !bytes.Contains(p.Bytes, []byte(`"method"`))
}

func isBatchOfAnswers(p jsonrpc.Piece) bool {
	var batch []object
	_ = json.Unmarshal(p.Bytes, &batch) // anything else leaves it empty
	return len(batch) > 0 && !slices.ContainsFunc(batch, func(member object) bool { return member["method"] != nil })
}

// namesTemporaryPath reports whether a text names something in one of the usual
// temporary directories of Linux and macOS, or in tempDir.
func namesTemporaryPath(text, tempDir string) bool {
	return slices.ContainsFunc([]string{"/tmp", "/var/folders", "/run/user", "/dev/shm", strings.TrimRight(tempDir, "/")}, func(dir string) bool {
		return dir != "" && strings.Contains(text, dir+"/")
	})
}

// message builds a line from the members that follow the version.
func message(format string, args ...any) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0",`+format+"}\n", args...)
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // any string can be
	return quoted
}

func refusal(id jsonrpc.ID, why string) []byte {
	const internalError = -32603
	return message(`"id":%s,"error":{"code":%d,"message":%s}`, id, internalError, quote(why))
}

// withMember returns a line with another value for a member that its params or its result has.
func withMember(line []byte, part, key string, value []byte) []byte {
	envelope := objectAt(line)
	changed := objectAt(envelope[part])
	changed[key] = value
	// Both have just been parsed, so they can be encoded.
	envelope[part], _ = json.Marshal(changed)
	encoded, _ := json.Marshal(envelope)
	return append(encoded, '\n')
}
