// Package title changes what ps, pgrep and pkill see of this process.
package title

import (
	"os"
	"slices"
	"strings"
	"unsafe"
)

// shown is the memory in which the kernel put our arguments, and from which it shows them.
var shown []byte

// Detach must come before anything keeps a part of os.Args. Go's strings there point
// into the memory that Cut overwrites, so Detach replaces them with copies.
func Detach() {
	if shown != nil || len(os.Args) == 0 || os.Args[0] == "" {
		return
	}
	first, length := unsafe.StringData(os.Args[0]), 0
	for i, arg := range os.Args {
		// A program that uses the library may have added arguments of its own.
		if arg != "" && uintptr(unsafe.Pointer(unsafe.StringData(arg))) != uintptr(unsafe.Pointer(first))+uintptr(length) {
			break
		}
		os.Args[i], length = strings.Clone(arg), length+len(arg)+1
	}
	shown = unsafe.Slice(first, length-1)
}

// HideArguments leaves only the program's name showing, and the words "mcp run". Our
// flags go too, since --name and --on-stop often repeat the command's words. A search
// for the command then finds only the command, which may also have hidden a password.
func HideArguments() {
	kept := os.Args[:min(len(os.Args), 1)]
	if len(os.Args) > 3 && slices.Equal(os.Args[1:3], []string{"mcp", "run"}) {
		kept = os.Args[:3]
	}
	Cut(len(strings.Join(kept, " ")))
}

// Cut blanks all but the first bytes of the arguments that are shown. os.Args stays whole.
func Cut(length int) {
	length = min(length, len(shown))
	clear(shown[length:])
	publish(shown[:length])
}

// Memory returns the bytes that are shown, for a fork that runs no Go runtime to blank.
func Memory() []byte { return shown }
