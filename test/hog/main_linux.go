package main

import (
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	reportFd, lifelineFd = 3, 4
	mebibyte             = 1 << 20
)

var (
	script = os.Args[1:]
	filled []byte
	termed = make(chan struct{}, 16)
	// taken is in MiB, and growingSince in nanoseconds since the epoch.
	taken, growingSince atomic.Int64
)

func main() {
	go func() {
		for {
			if _, err := syscall.Read(lifelineFd, make([]byte, 1)); err == nil {
				os.Exit(99)
			} else if err != syscall.EINTR { //nolint:errorlint // a bare errno
				return
			}
		}
	}()
	for len(script) > 0 {
		play(word())
	}
}

func play(verb string) {
	switch verb {
	case "take":
		filled = fill(number(), unix.MAP_PRIVATE)
	case "dirty":
		for page := 0; page < len(filled); page += os.Getpagesize() {
			filled[page]++
		}
	case "share":
		fill(number(), unix.MAP_SHARED)
	case "lend":
		check(unix.Madvise(fill(number(), unix.MAP_PRIVATE), unix.MADV_FREE))
	case "map":
		file := must(os.Open(word()))
		must(unix.Mmap(int(file.Fd()), 0, int(must(file.Stat()).Size()), unix.PROT_READ, unix.MAP_SHARED|unix.MAP_POPULATE))
	case "grow":
		grow(number(), number())
	case "fork":
		for range number() {
			fork()
		}
	case "hide":
		check(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
	case "survive":
		onTerm(func() { say("got-TERM"); termed <- struct{}{} })
	case "tally":
		onTerm(func() {
			fmt.Println(taken.Load(), time.Since(time.Unix(0, growingSince.Load())).Seconds())
			os.Exit(0)
		})
	case "termed":
		<-termed
	case "setsid":
		must(unix.Setsid())
	case "say":
		say(word())
	case "line":
		for char := make([]byte, 1); char[0] != '\n'; {
			if n, _ := os.Stdin.Read(char); n == 0 {
				break
			}
		}
	case "hold":
		time.Sleep(5 * time.Minute)
	default:
		check(fmt.Errorf("unknown word %q", verb))
	}
}

func word() (next string) {
	next, script = script[0], script[1:]
	return next
}

func number() int { return must(strconv.Atoi(word())) }

func say(word string) {
	_, _ = syscall.Write(reportFd, fmt.Appendf(nil, "%s %d %d\n", word, os.Getpid(), os.Getppid()))
}

func onTerm(react func()) {
	caught := make(chan os.Signal, 16)
	signal.Notify(caught, syscall.SIGTERM)
	go func() {
		for range caught {
			react()
		}
	}()
}

func fill(size, sharing int) []byte {
	area := must(unix.Mmap(-1, 0, size*mebibyte, unix.PROT_READ|unix.PROT_WRITE, sharing|unix.MAP_ANONYMOUS|unix.MAP_POPULATE))
	taken.Add(int64(size))
	return area
}

func grow(size, rate int) {
	const step = 2
	began := time.Now()
	growingSince.Store(began.UnixNano())
	for grown := 0; grown < size; grown += step {
		time.Sleep(time.Until(began.Add(time.Duration(grown) * time.Second / time.Duration(rate))))
		fill(step, unix.MAP_PRIVATE)
	}
}

// fork leaves the Go runtime behind in the child, which may only make system calls.
//
//go:nosplit
func fork() {
	if pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0); pid != 0 || errno != 0 {
		return
	}
	var byDefault [8]uintptr
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGTERM), uintptr(unsafe.Pointer(&byDefault)), 0, 8, 0, 0)
	lifeline, patience := unix.PollFd{Fd: lifelineFd}, unix.Timespec{Sec: 300}
	_, _, _ = syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&lifeline)), 1, uintptr(unsafe.Pointer(&patience)), 0, 0, 0)
	_, _, _ = syscall.RawSyscall(unix.SYS_EXIT_GROUP, 0, 0, 0)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "hog:", err)
		os.Exit(98)
	}
}
