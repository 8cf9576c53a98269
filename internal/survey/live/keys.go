package live

import (
	"strings"
	"unicode/utf8"
)

// key is one character as it was typed, or one of the names below.
type key string

const (
	up        key = "up"
	down      key = "down"
	left      key = "left"
	right     key = "right"
	pageUp    key = "page up"
	pageDown  key = "page down"
	home      key = "home"
	end       key = "end"
	enter     key = "\r"
	escape    key = "\x1b"
	backspace key = "\x7f"
	ctrlC     key = "\x03"
	ctrlH     key = "\b"
	ctrlL     key = "\f"
	ctrlZ     key = "\x1a"
)

// decode splits what one read of the terminal gave. It drops the sequences that it
// does not know, so that their letters are not taken for keys.
func decode(input string) (keys []key) {
	named := map[string]key{
		"A": up, "B": down, "C": right, "D": left, "5~": pageUp, "6~": pageDown,
		"H": home, "1~": home, "7~": home, "F": end, "4~": end, "8~": end,
	}
	for input != "" {
		_, size := utf8.DecodeRuneInString(input)
		if strings.HasPrefix(input, "\x1b[") || strings.HasPrefix(input, "\x1bO") {
			// Parameters are followed by one final character.
			size = min(len(input)-len(strings.TrimLeft(input[2:], "0123456789;:<=>?"))+1, len(input))
			if k, known := named[input[2:size]]; known {
				keys = append(keys, k)
			}
		} else {
			keys = append(keys, key(input[:size]))
		}
		input = input[size:]
	}
	return keys
}
