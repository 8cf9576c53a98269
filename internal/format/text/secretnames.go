package text

import (
	"slices"
	"strings"
	"unicode"
)

// secrecy is what a name says about its value.
type secrecy uint8

const (
	notSecret secrecy = iota
	// perhapsSecret is for a name such as --key, which as often takes a file or a setting.
	perhapsSecret
	surelySecret
)

// secrecyOf judges the name of a flag, a variable, a header or a key by its parts.
func secrecyOf(name string) (found secrecy) {
	const longestName = 100
	if len(name) > longestName || name == "PWD" {
		return notSecret
	}
	parts := nameParts(name)
	if len(parts) == 0 || parts[0] == "no" || describesSecret(parts[len(parts)-1]) {
		return notSecret
	}
	for i, part := range parts {
		hasSuffix := func(suffix string) bool { return strings.HasSuffix(part, suffix) }
		isLast, before := i == len(parts)-1, parts[max(i-1, 0)]
		switch {
		case slices.ContainsFunc([]string{"token", "secret", "password", "passwd", "passphrase", "apikey"}, hasSuffix),
			part == "key" && slices.Contains([]string{"api", "access"}, before),
			isLast && slices.Contains([]string{"pass", "requirepass", "storepass", "masterauth", "pwd", "pat", "authorization", "bearer", "cookie"}, part):
			return surelySecret
		case isLast && slices.Contains([]string{"key", "auth", "credential", "credentials", "sig", "signature"}, part) &&
			!slices.Contains([]string{"public", "sort", "cache", "primary", "partition"}, before):
			found = perhapsSecret
		}
	}
	return found
}

// describesSecret reports whether a name that ends so is about a secret, as --token-file is.
func describesSecret(part string) bool {
	return slices.Contains([]string{
		"file", "path", "dir", "stdin", "fd", "env", "var", "command", "cmd", "name", "id", "url", "uri", "endpoint", "header",
		"type", "mode", "store", "provider", "limit", "budget", "count", "length", "size", "ttl", "timeout",
	}, part)
}

// nameParts splits --api-key, API_KEY and apiKey alike.
func nameParts(name string) []string {
	var spaced strings.Builder
	for i, r := range name {
		if i > 0 && unicode.IsUpper(r) && unicode.IsLower(rune(name[i-1])) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// isHeaderName reports whether a colon after this name introduces a value wherever it
// stands. After other names it does not, as in "npm run token:refresh".
func isHeaderName(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, "x-") || strings.HasSuffix(name, "authorization") || name == "cookie" || name == "password"
}

// passwordFlagOf returns the one-letter flag with which a well-known program takes a password.
func passwordFlagOf(program string) string {
	switch program {
	case "mysql", "mysqldump", "mariadb", "sshpass", "login":
		return "-p"
	case "redis-cli":
		return "-a"
	case "curl":
		return "-u"
	}
	return ""
}

// tokenPrefixes begin the tokens of well-known services. "eyJ" begins a JSON Web Token.
var tokenPrefixes = [...]string{
	"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "npm_", "pypi-", "dckr_pat_",
	"sk-", "hf_", "gsk_", "xai-", "pplx-", "tvly-", "AKIA", "ASIA", "AIza", "ya29.", "dop_v1_",
	"sk_live_", "sk_test_", "rk_live_", "xoxb-", "xoxp-", "xoxc-", "xoxd-", "xapp-", "SG.",
	"sbp_", "ntn_", "lin_api_", "figd_", "sntrys_", "sntryu_", "eyJ",
}

// tokenPrefix returns the prefix of a word that is a well-known token, or else "".
func tokenPrefix(word string) string {
	const shortest = 16
	if len(word) <= shortest {
		return ""
	}
	for _, prefix := range tokenPrefixes {
		rest, found := strings.CutPrefix(word, prefix)
		if !found || len(rest) < shortest {
			continue
		}
		// A name such as npm_config_user_agent is short words, all in one case.
		isLong := func(piece string) bool { return len(piece) >= shortest }
		if slices.ContainsFunc(strings.FieldsFunc(rest, unicode.IsPunct), isLong) ||
			strings.ContainsFunc(rest, unicode.IsUpper) && strings.ContainsFunc(rest, unicode.IsLower) {
			return prefix
		}
	}
	return ""
}
