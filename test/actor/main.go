package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
)

const (
	reportFd   = 3
	lifelineFd = 4
)

var (
	children sync.WaitGroup
	// unreaped holds their identities.
	unreaped sync.Map
)

// addedEnvironment is kept apart because package os drops a repeated name.
var addedEnvironment []string

// Scripts can then tell the first thread from the others.
func init() { runtime.LockOSThread() }

func main() {
	go func() {
		err := awaitInput(lifelineFd)
		if err == nil {
			os.Exit(99)
		}
	}()
	script(strings.Fields(os.Args[1])).play()
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "actor:", err)
		os.Exit(98)
	}
}

// uninterrupted repeats a system call that a signal has cut short.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if result, err := call(); err != syscall.EINTR { //nolint:errorlint // a bare errno
			return result, err
		}
	}
}

// awaitInput waits for a byte or EOF.
func awaitInput(fd int) error {
	_, err := uninterrupted(func() (int, error) { return syscall.Read(fd, make([]byte, 1)) })
	return err
}

func say(word string, pid, parent int) {
	_, _ = syscall.Write(reportFd, fmt.Appendf(nil, "%s %d %d\n", word, pid, parent))
}

type script []string

func (s *script) word() string {
	word := (*s)[0]
	*s = (*s)[1:]
	return word
}

func (s *script) block() script {
	depth := 0
	for i, word := range *s {
		depth += map[string]int{"[": 1, "]": -1}[word]
		if depth == 0 {
			inner := (*s)[1:i]
			*s = (*s)[i+1:]
			return inner
		}
	}
	check(fmt.Errorf("no ] in %q", *s))
	return nil
}

func (s script) play() {
	for len(s) > 0 {
		verb := s.word()
		if !s.playSimple(verb) && !s.playSignal(verb) && !s.playSpawn(verb) && !s.playNative(verb) {
			check(fmt.Errorf("unknown word %q", verb))
		}
	}
}

func (s *script) playSimple(verb string) bool {
	switch verb {
	case "say":
		say(s.word(), os.Getpid(), os.Getppid())
	case "hold":
		time.Sleep(5 * time.Minute)
		os.Exit(97)
	case "line":
		for char := make([]byte, 1); char[0] != '\n'; {
			if n, _ := os.Stdin.Read(char); n == 0 {
				break
			}
		}
	case "sleep":
		time.Sleep(must(time.ParseDuration(s.word())))
	case "exit":
		os.Exit(must(strconv.Atoi(s.word())))
	case "times":
		count, block := must(strconv.Atoi(s.word())), s.block()
		for range count {
			block.play()
		}
	case "thread":
		block, done := s.block(), make(chan struct{})
		go func() {
			runtime.LockOSThread() // and never unlocked, which ends the thread
			defer close(done)
			block.play()
		}()
		<-done
	case "mute":
		_, _ = syscall.Close(reportFd), syscall.Close(syscall.Stderr)
	case "env":
		addedEnvironment = append(addedEnvironment, s.word())
	case "listen":
		listener := unixSocket()
		check(syscall.Bind(listener, &syscall.SockaddrUnix{Name: s.word()}))
		check(syscall.Listen(listener, 8))
	case "accept":
		client := must(uninterrupted(func() (int, error) {
			fd, _, err := syscall.Accept(newestSocket)
			return fd, err
		}))
		syscall.CloseOnExec(client)
		_, _ = syscall.Write(client, []byte{0}) // the client may have gone
	case "connect":
		server := unixSocket()
		check(syscall.Connect(server, &syscall.SockaddrUnix{Name: s.word()}))
		_ = awaitInput(server) // until it is accepted, a connection shows no peer
	case "setsid":
		must(syscall.Setsid())
	default:
		return false
	}
	return true
}

// newestSocket is the one that "accept" uses.
var newestSocket int

func unixSocket() int {
	newestSocket = must(syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0))
	syscall.CloseOnExec(newestSocket)
	return newestSocket
}

func (s *script) playSignal(verb string) bool {
	if verb != "raise" && verb != "ignore" && verb != "report" && verb != "on" {
		return false
	}
	name := s.word()
	sig := must(signals.Parse(name))
	var reaction script
	switch verb {
	case "raise":
		check(syscall.Kill(os.Getpid(), sig))
		return true
	case "report":
		reaction = script{"say", "got-" + name}
	case "on":
		reaction = s.block()
	}
	caught := make(chan os.Signal, 64)
	signal.Notify(caught, sig)
	go func() {
		for range caught {
			reaction.play()
		}
	}()
	return true
}

func (s *script) playSpawn(verb string) bool {
	attr, environment := &syscall.SysProcAttr{}, append(os.Environ(), addedEnvironment...)
	switch verb {
	case "daemon", "detach", "group", "spawn":
		attr.Setsid, attr.Setpgid = verb == "daemon" || verb == "detach", verb == "group"
		if verb == "daemon" {
			environment = nil
		}
		start(append([]string{os.Args[0], strings.Join(s.block(), " ")}, os.Args[2:]...), environment, attr)
	case "filter":
		r, w, err := os.Pipe()
		check(err)
		startOn(r.Fd(), []string{os.Args[0], strings.Join(s.block(), " ")}, environment, attr)
		check(r.Close())
		must(unix.FcntlInt(w.Fd(), unix.F_DUPFD_CLOEXEC, 0)) // a copy that the collector leaves open
	case "forward":
		sig := must(signals.Parse(s.word()))
		unreaped.Range(func(child, _ any) bool {
			_ = tree.Known(child.(proc.Identity)).Signal(sig) // it may have exited
			return true
		})
	case "launch", "launch-detached":
		attr.Setsid = verb == "launch-detached"
		say("launched", start(program(), environment, attr), os.Getpid())
	case "nest":
		args := append(program(), os.Args[0], strings.Join(s.block(), " "))
		start(append(args, os.Args[2:]...), environment, attr)
	case "exec":
		args := program()
		check(syscall.Exec(args[0], args, environment))
	case "wait":
		children.Wait()
	case "hop":
		hop()
	default:
		return false
	}
	return true
}

func program() []string {
	var args []string
	for _, arg := range os.Args[2:] {
		args = append(args, strings.ReplaceAll(arg, "%PID", strconv.Itoa(os.Getpid())))
	}
	return args
}

func start(args, environment []string, attr *syscall.SysProcAttr) int {
	return startOn(0, args, environment, attr)
}

func startOn(stdin uintptr, args, environment []string, attr *syscall.SysProcAttr) int {
	pid := must(syscall.ForkExec(args[0], args, &syscall.ProcAttr{Env: environment, Files: []uintptr{stdin, 1, 2}, Sys: attr}))
	var info proc.Info
	if strings.Contains(os.Args[1], "forward") { // other scripts may have made pidfd_open fatal
		info, _ = proc.Read(pid)
	}
	unreaped.Store(info.Identity, nil)
	children.Go(func() {
		defer unreaped.Delete(info.Identity)
		_, _ = uninterrupted(func() (int, error) { return syscall.Wait4(pid, nil, 0, nil) })
	})
	return pid
}
