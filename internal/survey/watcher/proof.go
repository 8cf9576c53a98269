package watcher

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/sys/proc"
)

// subject is a real process that the proof makes, and the verdict that it must get.
type subject struct {
	name string
	// conduct is "waits", "spins" or "writes".
	conduct string
	// agent is "", "exited" or "alive".
	agent string
	// streams and channel are "", "broken" or "live". The first means stdin and stdout.
	streams, channel        string
	deleted, nohup, session bool

	ends bool
}

var subjects = []subject{
	{name: "an idle job of an agent that has exited", conduct: "waits", agent: "exited", ends: true},
	{name: "an idle job of a living agent", conduct: "waits", agent: "alive"},
	{name: "a busy job of an agent that has exited", conduct: "spins", agent: "exited"},
	{name: "a nohup job of an agent that has exited", conduct: "waits", agent: "exited", nohup: true},
	{name: "an idle orphan in a deleted directory", conduct: "waits", deleted: true, ends: true},
	{name: "a daemon in a deleted directory", conduct: "waits", deleted: true, session: true},
	{name: "a dead host's spinning server", conduct: "spins", streams: "broken", ends: true},
	{name: "a dead host's server that writes to a file", conduct: "writes", streams: "broken"},
	{name: "a living host's server", conduct: "waits", streams: "live"},
	{name: "a worker whose channel is broken", conduct: "waits", channel: "broken", ends: true},
	{name: "a worker whose channel is live", conduct: "waits", channel: "live"},
	{name: "an exited agent's spinning job in a deleted directory", conduct: "spins", agent: "exited", deleted: true, ends: true},
	{name: "an exited agent's job that writes, in a deleted directory", conduct: "writes", agent: "exited", deleted: true},
}

const (
	// actorName is the first argument of the proof's own processes.
	actorName = "diewith-proof"
	// An actor holds the first descriptor until it exits, and exits when the second is closed.
	presenceFD, lifelineFD, channelFD = 3, 4, 5
)

// Prove makes a real case and a real counter-case of each rule, and names those that get
// the wrong verdict on this machine. It sends no signal: its processes exit when it returns.
func Prove() error {
	stage, err := newStage()
	if err != nil {
		return err
	}
	defer stage.clear()
	pids := make([]int, len(subjects))
	for i, s := range subjects {
		pids[i], err = stage.start(s)
		if err != nil {
			return fmt.Errorf("cannot start %s: %w", s.name, err)
		}
	}
	err = stage.awaitSettled(pids)
	if err != nil {
		return err
	}
	// The proof may itself be run under diewith, as from a wrapped agent.
	due, err := trial(func(evidence *orphans.Evidence) { evidence.InLiveRun = false })
	if err != nil {
		return err
	}
	var wrong []string
	for i, s := range subjects {
		isDue := slices.ContainsFunc(due, func(d Due) bool { return d.Root().PID == pids[i] })
		if isDue && !s.ends {
			wrong = append(wrong, "it would end "+s.name)
		} else if !isDue && s.ends {
			wrong = append(wrong, "it would miss "+s.name)
		}
	}
	if len(wrong) > 0 {
		return errors.New(strings.Join(wrong, "; "))
	}
	return nil
}

// stage holds the proof's files and our ends of its pipes.
type stage struct {
	dir                string
	presence, lifeline pipe
	// open holds the far ends of the streams that stay live.
	open []*os.File
}

type pipe struct{ reader, writer *os.File }

func newStage() (*stage, error) {
	var (
		s                                stage
		errDir, errPresence, errLifeline error
	)
	s.dir, errDir = os.MkdirTemp("", actorName)
	s.presence.reader, s.presence.writer, errPresence = os.Pipe()
	s.lifeline.reader, s.lifeline.writer, errLifeline = os.Pipe()
	err := errors.Join(errDir, errPresence, errLifeline)
	if err != nil {
		s.clear()
		return nil, fmt.Errorf("cannot set up the proof: %w", err)
	}
	return &s, nil
}

const patience = 30 * time.Second

// clear returns when the actors have exited.
func (s *stage) clear() {
	closeAll(append(s.open, s.lifeline.reader, s.lifeline.writer, s.presence.writer))
	_ = s.presence.reader.SetReadDeadline(time.Now().Add(patience))
	_, _ = io.Copy(io.Discard, s.presence.reader)
	_ = s.presence.reader.Close()
	_ = os.RemoveAll(s.dir)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// start runs a launcher, which starts the subject, writes its PID to a file and exits.
func (s *stage) start(subject subject) (pid int, _ error) {
	self, errSelf := proc.Executable()
	dir, errDir := os.MkdirTemp(s.dir, "")
	log, errLog := os.CreateTemp(s.dir, "")
	if err := errors.Join(errSelf, errDir, errLog); err != nil {
		return 0, err
	}
	given := []*os.File{log}
	defer func() { closeAll(given) }()
	var errSockets error
	connect := func(state string) *os.File {
		near, far, err := socketPair()
		errSockets, given = cmp.Or(errSockets, err), append(given, near)
		if state == "live" {
			s.open = append(s.open, far)
		} else {
			given = append(given, far)
		}
		return near
	}
	launcher := &exec.Cmd{
		Path: self, Args: []string{actorName, "launches", subject.name}, Dir: dir, Env: []string{}, Stdout: log, Stderr: log,
		ExtraFiles: []*os.File{s.presence.writer, s.lifeline.reader}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if subject.streams != "" {
		launcher.Stdin, launcher.Stdout = connect(subject.streams), connect(subject.streams)
	}
	if subject.channel != "" {
		launcher.ExtraFiles = append(launcher.ExtraFiles, connect(subject.channel))
	}
	err := cmp.Or(errSockets, launcher.Run())
	said, errSaid := os.ReadFile(log.Name())
	first, _, _ := strings.Cut(string(said), "\n")
	pid, errPID := strconv.Atoi(first)
	if err == nil && subject.deleted {
		err = os.Remove(dir)
	}
	return pid, cmp.Or(err, errSaid, errPID)
}

func socketPair() (near, far *os.File, _ error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	unix.CloseOnExec(fds[0])
	unix.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "near"), os.NewFile(uintptr(fds[1]), "far"), nil
}

// awaitSettled waits for each actor to say that it has started, and then for those that
// only wait to come to rest.
func (s *stage) awaitSettled(pids []int) error {
	deadline := time.Now().Add(patience)
	_ = s.presence.reader.SetReadDeadline(deadline)
	_, err := io.ReadFull(s.presence.reader, make([]byte, len(pids)))
	if err != nil {
		return fmt.Errorf("the proof's processes did not start: %w", err)
	}
	for i, pid := range pids {
		for subjects[i].conduct == "waits" && time.Now().Before(deadline) {
			if activity, _ := proc.ReadActivity(pid); !activity.Running {
				break
			}
			time.Sleep(time.Millisecond)
		}
	}
	return nil
}

// Serve plays a process of the proof, if this one was started as such. The caller must
// then exit with the code.
func Serve(args []string) (code int, served bool) {
	if len(args) != 3 || args[0] != actorName {
		return 0, false
	}
	i := slices.IndexFunc(subjects, func(s subject) bool { return s.name == args[2] })
	switch {
	case i < 0:
		return 1, true
	case args[1] == "launches":
		return subjects[i].launch(), true
	}
	subjects[i].play()
	return 0, true
}

func (s subject) launch() (code int) {
	self, err := proc.Executable()
	if err != nil {
		return 1
	}
	// An agent that leaves no PID is no evidence, but shows that no service started the subject.
	env := []string{"CODEX_THREAD_ID=proof"}
	if pid, has := map[string]int{"exited": os.Getpid(), "alive": os.Getppid()}[s.agent]; has {
		env = []string{"CLAUDECODE=1", "CLAUDE_PID=" + strconv.Itoa(pid)}
	}
	// A signal that is caught is back to its default after an exec, even if we were started under nohup.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	if s.nohup {
		signal.Ignore(syscall.SIGHUP)
	}
	files := []uintptr{0, 1, 2, presenceFD, lifelineFD}
	if s.channel != "" {
		files = append(files, channelFD)
	}
	attributes := &syscall.ProcAttr{Env: env, Files: files, Sys: &syscall.SysProcAttr{Setsid: s.session}}
	pid, err := syscall.ForkExec(self, []string{actorName, "plays", s.name}, attributes)
	if err != nil {
		return 1
	}
	fmt.Fprintln(os.Stderr, pid)
	return 0
}

func (s subject) play() {
	switch s.conduct {
	case "spins":
		go func() {
			for { //nolint:revive,staticcheck // to spin is its whole job
			}
		}()
	case "writes":
		go func() {
			for range time.Tick(20 * time.Millisecond) {
				fmt.Fprintln(os.Stderr, "\nworking")
			}
		}()
	}
	_, _ = unix.Write(presenceFD, []byte{0}) // if this fails, Prove says so
	_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
}
