package text

import (
	"slices"
	"strings"
)

// Hidden is shown in the place of a secret.
const Hidden = "***"

// HideSecretArgs returns a copy of a command's arguments that is safe to show. It has
// as many arguments. Call it before joining, quoting or shortening them, since only
// the list says where a value with a space in it ends.
func HideSecretArgs(args []string) []string {
	var joined strings.Builder
	for _, arg := range args {
		joined.WriteByte(argumentBreak)
		joined.WriteString(strings.ReplaceAll(arg, "\x00", "\ufffd"))
	}
	return strings.Split(HideSecrets(joined.String()), "\x00")[1:]
}

// HideSecrets replaces the secrets in any text with Hidden: the values of flags, variables,
// headers and JSON keys that are named like one, passwords in URLs, and well-known
// tokens. It takes linear time. The result is for showing, never for matching or running.
func HideSecrets(s string) string {
	var (
		shown  strings.Builder
		copied int
	)
	finder := secretFinder{text: s}
	for at := 0; at < len(s); {
		end := at
		for end < len(s) && isWordByte(s[end]) {
			end++
		}
		if end == at {
			at++
			continue
		}
		from, to := finder.secretAt(at, end)
		if from < to && !isHarmless(s[from:to]) {
			shown.WriteString(s[copied:from])
			shown.WriteString(Hidden)
			copied = to
		}
		finder.previous, at = s[at:end], max(end, to)
	}
	if copied == 0 {
		return s
	}
	return shown.String() + s[copied:]
}

const (
	// argumentBreak comes before each argument of a list, and encloses it as quotes would.
	argumentBreak = 0
	quotes        = "\"'\x00"
	spaces        = " \t\r\n\x00"
)

// secretFinder is shown the words of a text in order.
type secretFinder struct {
	text     string
	previous string
	// passwordFlag is the short flag that takes a password, in a program that was named earlier.
	passwordFlag string
}

// secretAt returns the range of the secret that the word text[start:end] is, or
// introduces. An empty range means that there is none, and says where to go on.
func (f *secretFinder) secretAt(start, end int) (from, to int) {
	word, rest := f.text[start:end], f.text[end:]
	if flag := passwordFlagOf(word); flag != "" {
		f.passwordFlag = flag
	}
	switch prefix := tokenPrefix(word); {
	case prefix != "":
		return start + len(prefix), end
	case strings.HasPrefix(rest, "://"):
		from, to = urlPassword(rest[len("://"):])
		return end + len("://") + from, end + len("://") + to
	case word == "-----BEGIN" && strings.Contains(rest[:min(len(rest), 32)], "PRIVATE KEY"):
		return f.skip(end, " "), f.endAt(end, quotes)
	case f.passwordFlag != "" && word == f.passwordFlag:
		f.passwordFlag = ""
		return f.valueAfterFlag(end)
	case f.passwordFlag != "" && strings.HasPrefix(word, f.passwordFlag):
		f.passwordFlag = ""
		return start + len("-p"), f.endAt(end, spaces)
	}
	return f.namedValue(start, end)
}

// namedValue finds the value in NAME=VALUE, --NAME VALUE, "NAME": VALUE or a header.
func (f *secretFinder) namedValue(start, end int) (from, to int) {
	name, rest := f.text[start:end], f.text[end:]
	isFlag := name[0] == '-' || name == "Bearer"
	if rest == "" || !isFlag && strings.IndexByte(`=:\"'`, rest[0]) < 0 {
		return 0, 0
	}
	secrecy := secrecyOf(name)
	switch afterKey := f.skip(end, `\"'`); {
	case secrecy == notSecret:
	case rest[0] == '=':
		from, to = f.value(end+1, f.enclosure(start))
	case rest[0] == ':' && (f.previous == "-H" || strings.HasPrefix(f.previous, "--header") || isHeaderName(name)):
		from, to = f.value(f.skip(end+1, " "), f.enclosure(start))
	case afterKey > end && strings.HasPrefix(f.text[afterKey:], ":"):
		from, to = f.value(f.skip(afterKey+1, " "), spaces+",}")
	case isFlag:
		from, to = f.valueAfterFlag(end)
	}
	if secrecy == perhapsSecret && isFileOrSetting(f.text[from:to]) {
		return to, to
	}
	return from, to
}

// enclosure returns the bytes that end a value whose name begins at start. After a quote
// that is the closing quote, unless the quotes hold a shell's whole script.
func (f *secretFinder) enclosure(start int) string {
	isScript := len(f.previous) <= len("-euc") && strings.HasPrefix(f.previous, "-") && strings.HasSuffix(f.previous, "c")
	switch before := f.text[max(start-1, 0):start]; {
	case before == "?" || before == "&":
		return spaces + quotes + "&"
	case strings.ContainsAny(before, quotes) && !isScript:
		return before + "\x00"
	}
	return spaces
}

// valueAfterFlag finds the word that follows a flag, unless that is another flag.
func (f *secretFinder) valueAfterFlag(end int) (from, to int) {
	ends := spaces
	from = f.skip(end, " \t")
	if strings.HasPrefix(f.text[end:], "\x00") {
		from, ends = end+1, "\x00"
	}
	next := f.text[from:]
	if from == end || strings.HasPrefix(next, "--") || strings.HasPrefix(next, "-") && (len(next) <= 2 || !isWordByte(next[2])) {
		return 0, 0
	}
	return f.value(from, ends)
}

// value finds the value at from, less any scheme such as "Bearer". One that a space
// would end may be in quotes.
func (f *secretFinder) value(from int, ends string) (int, int) {
	for _, quote := range []string{`"`, `'`, `\"`} {
		if strings.HasPrefix(f.text[from:], quote) && strings.Contains(ends, " ") && !strings.Contains(ends, quote) {
			from, ends = from+len(quote), quote[:1]+"\x00"
			break
		}
	}
	for _, scheme := range []string{"Bearer ", "Basic ", "Token "} {
		if rest := f.text[from:]; strings.EqualFold(rest[:min(len(rest), len(scheme))], scheme) {
			from += len(scheme)
		}
	}
	if strings.HasPrefix(f.text[from:], Hidden) { // text may be hidden twice
		return from, from
	}
	return from, f.endAt(from, ends)
}

// endAt returns the place of the first of some bytes that is not escaped, or else the text's end.
func (f *secretFinder) endAt(at int, ends string) int {
	for ; at < len(f.text); at++ {
		switch rest := f.text[at:]; {
		case strings.HasPrefix(rest, `'\''`):
			at += len(`\''`)
		case strings.IndexByte(ends, rest[0]) >= 0:
			return at
		case rest[0] == '\\' && len(rest) > 1 && rest[1] != argumentBreak:
			at++
		}
	}
	return len(f.text)
}

func (f *secretFinder) skip(at int, these string) int {
	return len(f.text) - len(strings.TrimLeft(f.text[at:], these))
}

// urlPassword finds the password in what follows a URL's "://". It allows for an
// "@" or a "/" that should have been escaped.
func urlPassword(url string) (from, to int) {
	url = url[:min(len(url), 4096)]
	for i := range len(url) {
		switch c := url[i]; {
		case strings.IndexByte(spaces+`"`, c) >= 0, strings.HasPrefix(url[i:], "://"):
			return from, to
		case c == ':' && from == 0:
			from, to = i+1, i+1
		case c == '@' && from > 0:
			to = i
		case c == '/' && (from == 0 || to > from || strings.TrimLeft(url[from:i], "0123456789:]") == ""):
			return from, to // the path begins after the host, or its port
		}
	}
	return from, to
}

// isHarmless reports whether a value is a switch's, or only names a variable.
func isHarmless(value string) bool {
	variable, isBraced := strings.CutPrefix(value, "${")
	return value == "true" || value == "false" ||
		isBraced && strings.IndexAny(variable, "}=?- ") == len(variable)-1 ||
		len(value) > 1 && value[0] == '$' && strings.Trim(value[1:], "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
}

// isFileOrSetting reports whether a value is like server.pem, "none" or 2.
func isFileOrSetting(value string) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(value, prefix) }
	hasSuffix := func(suffix string) bool { return strings.HasSuffix(value, suffix) }
	return len(value) < 6 || !strings.ContainsAny(value, spaces+"=+") &&
		(slices.ContainsFunc([]string{"/", "./", "../", "~/"}, hasPrefix) || slices.ContainsFunc([]string{".pem", ".key", ".json"}, hasSuffix))
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '-' || c == '.'
}
