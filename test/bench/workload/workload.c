// The processes that the benchmarks measure. They are in C so that no runtime's
// threads, signal handlers or mappings weigh on a figure.
//
//   host COPIES PROGRAM...      start a launcher of PROGRAM, print its PID, reap all
//   tree FIFO COUNT SHAPE       be COUNT sleepers: group, sessions, bushy, daemons or stubborn
//   time PROGRAM...             print the nanoseconds from its exec to its exit
//   time-pid1 PROGRAM...        the same, as PID 1 with a /proc of its own
//   peak PROGRAM...             print the most kilobytes that it held, on stderr
//   orphans COUNT               leave orphans to PID 1, and wait until they are reaped
//   flood COUNT                 give our parent children to reap; print its memory after each tenth
//   signals COUNT               print each round trip of a signal through PID 1
//   churn COUNT                 run short-lived processes, and print how long it took
//   exit
//
// Whatever sleeps exits when its stdin closes.
#define _GNU_SOURCE
#include <ctype.h>
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int must(int result, const char *what) {
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static long long now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static _Noreturn void become(char **program) {
	execv(program[0], program);
	err(1, "%s", program[0]);
}

static _Noreturn void sleep_until_released(void) {
	char byte;
	while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR) {
	}
	_exit(0);
}

static void await_success(pid_t child) {
	int status;
	must(waitpid(child, &status, 0), "wait");
	if (status != 0)
		errx(1, "a child ended with wait status %#x", status);
}

// The host stands in for init, so its exit says that nothing at all is left.
static void host(int copies, char **program) {
	must(prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
	pid_t launcher = must(fork(), "fork");
	if (launcher == 0) {
		must(setsid(), "setsid");
		must(dup2(STDERR_FILENO, STDOUT_FILENO), "dup2");
		while (copies-- > 0)
			if (must(fork(), "fork") == 0)
				become(program);
		signal(SIGCHLD, SIG_IGN); // only now, or the program would inherit it
		sleep_until_released();
	}
	dprintf(STDOUT_FILENO, "%d\n", launcher);
	while (wait(NULL) > 0) {
	}
}

// Returns in count processes, each of which has up to four children.
static void branch(int count) {
	for (int left = count - 1, children = 4; left > 0; children--) {
		int share = (left + children - 1) / children;
		left -= share;
		if (must(fork(), "fork") == 0) {
			branch(share);
			return;
		}
	}
}

// Returns in count processes. All but this one have lost their parent, and have a
// stdout of their own.
static void daemons(int count) {
	pid_t parent = must(fork(), "fork");
	if (parent != 0) {
		await_success(parent);
		return;
	}
	while (--count > 0)
		if (must(fork(), "fork") == 0) {
			close(STDOUT_FILENO);
			must(open("/dev/null", O_WRONLY), "/dev/null");
			return;
		}
	_exit(0);
}

// The FIFO is opened here, below the wrapper, so that only the tree holds it.
static void tree(const char *fifo, int count, const char *shape) {
	int presence = must(open(fifo, O_WRONLY), fifo);
	if (strcmp(shape, "stubborn") == 0)
		signal(SIGTERM, SIG_IGN);
	if (strcmp(shape, "bushy") == 0)
		branch(count);
	else if (strcmp(shape, "daemons") == 0)
		daemons(count);
	else
		while (--count > 0 && must(fork(), "fork") != 0) {
		}
	if (strcmp(shape, "group") != 0 && strcmp(shape, "stubborn") != 0)
		setsid(); // refused only to a first process that leads a group already
	must(write(presence, ".", 1), fifo);
	sleep_until_released();
}

static void time_program(char **program, int as_pid1) {
	long long *began = mmap(NULL, sizeof *began, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (began == MAP_FAILED)
		err(1, "mmap");
	if (as_pid1) {
		must(unshare(CLONE_NEWPID | CLONE_NEWNS), "make PID and mount namespaces");
		must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), "make mounts private");
	}
	pid_t child = must(fork(), "fork");
	if (child == 0) {
		if (as_pid1)
			must(mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL), "mount /proc");
		*began = now();
		become(program);
	}
	await_success(child);
	printf("%lld\n", now() - *began);
}

// A child starts with its parent's peak, so the parent must be small.
static void peak(char **program) {
	pid_t child = must(fork(), "fork");
	if (child == 0)
		become(program);
	await_success(child);
	struct rusage usage;
	must(getrusage(RUSAGE_CHILDREN, &usage), "getrusage");
	fprintf(stderr, "%ld\n", usage.ru_maxrss);
}

static int count_processes(void) {
	DIR *dir = opendir("/proc");
	if (dir == NULL)
		err(1, "/proc");
	int count = 0;
	for (struct dirent *entry; (entry = readdir(dir)) != NULL;)
		count += isdigit((unsigned char)entry->d_name[0]) != 0;
	closedir(dir);
	return count;
}

static void orphans(int count) {
	int before = count_processes();
	while (count-- > 0) {
		pid_t parent = must(fork(), "fork");
		if (parent == 0)
			_exit(fork() < 0);
		await_success(parent);
	}
	while (count_processes() > before)
		usleep(100);
}

static int exit_at_once(void *unused) { return unused != NULL; }

static long long parent_memory(void) {
	char path[64], line[256];
	long long kilobytes = -1;
	snprintf(path, sizeof path, "/proc/%d/status", getppid());
	FILE *status = fopen(path, "r");
	while (status != NULL && fgets(line, sizeof line, status) != NULL && sscanf(line, "RssAnon: %lld", &kilobytes) != 1) {
	}
	if (kilobytes < 0)
		errx(1, "no RssAnon in %s", path);
	fclose(status);
	return kilobytes * 1024;
}

// CLONE_PARENT makes what adoption would, at a fraction of the cost.
static void flood(int count) {
	static char stack[1 << 14];
	for (int made = 1; made <= count; made++) {
		while (clone(exit_at_once, stack + sizeof stack, CLONE_PARENT | CLONE_VM | CLONE_VFORK | SIGCHLD, NULL) < 0)
			if (errno != EAGAIN)
				err(1, "clone");
		if (made % (count / 10) == 0)
			printf("%lld\n", parent_memory());
	}
}

static void signals(int count) {
	if (getppid() != 1)
		errx(1, "the parent is not PID 1");
	sigset_t awaited;
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGUSR1);
	sigprocmask(SIG_BLOCK, &awaited, NULL);
	usleep(50000); // the wrapper finishes starting
	while (count-- > 0) {
		usleep(5000); // and goes back to sleep
		long long began = now();
		must(kill(getppid(), SIGUSR1), "signal the wrapper");
		must(sigtimedwait(&awaited, NULL, &(struct timespec){.tv_sec = 5}), "wait for the forwarded signal");
		printf("%lld\n", now() - began);
	}
}

static void churn(int count, char *self) {
	long long began = now();
	while (count-- > 0) {
		pid_t child = must(fork(), "fork");
		if (child == 0)
			become((char *[]){self, "exit", NULL});
		await_success(child);
	}
	printf("%lld\n", now() - began);
}

int main(int argc, char **argv) {
	const char *role = argc > 1 ? argv[1] : "";
	if (strcmp(role, "host") == 0 && argc > 3)
		host(atoi(argv[2]), argv + 3);
	else if (strcmp(role, "tree") == 0 && argc == 5)
		tree(argv[2], atoi(argv[3]), argv[4]);
	else if (strcmp(role, "time") == 0 && argc > 2)
		time_program(argv + 2, 0);
	else if (strcmp(role, "time-pid1") == 0 && argc > 2)
		time_program(argv + 2, 1);
	else if (strcmp(role, "peak") == 0 && argc > 2)
		peak(argv + 2);
	else if (strcmp(role, "orphans") == 0 && argc == 3)
		orphans(atoi(argv[2]));
	else if (strcmp(role, "flood") == 0 && argc == 3)
		flood(atoi(argv[2]));
	else if (strcmp(role, "signals") == 0 && argc == 3)
		signals(atoi(argv[2]));
	else if (strcmp(role, "churn") == 0 && argc == 3)
		churn(atoi(argv[2]), argv[0]);
	else if (strcmp(role, "exit") != 0)
		errx(2, "unknown role, or the wrong number of arguments");
	return 0;
}
