// SPDX-License-Identifier: MIT OR GPL-2.0-only
//
// The kernel's half of package bpf. Run scripts/generate-bpf after a change.

#include <stdbool.h>
#include <linux/bpf.h>
#include <linux/errno.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>

#include "types.h"

// The kernel lends its memory-reading helpers to GPL-compatible programs only.
char licence[] SEC("license") = "Dual MIT/GPL";

// record.go decodes these, and internal/format/trace numbers its constants alike.
enum kind { KIND_FORK = 1, KIND_EXEC, KIND_EXIT };
enum cause { CAUSE_UNKNOWN, CAUSE_PROCESS, CAUSE_FAULT, CAUSE_OOM, CAUSE_KERNEL };

struct header {
	__u64 time;
	__u32 kind;
	__u32 pid;
	__u32 ppid;
	__u32 status; // as wait reports it; exits only
	char comm[TASK_COMM_LEN];
};

struct sender {
	__u32 cause;
	__u32 pid;
	char comm[TASK_COMM_LEN];
};

struct exec_record {
	struct header header;
	char path[384]; // sent only as far as it is used
};

struct exit_record {
	struct header header;
	__u64 lifetime;
	struct sender sender;
};

// state is mirrored in session_linux.go.
struct state {
	__u64 lost;
	__u64 alive; // the number of entries in tree
	__u64 identified_at;
	__u64 observer_namespace;
	__u32 observer_level;
	__u32 observer_tgid;
	__u32 root_pid; // as the observer sees it; 0 to follow the observer's children
	__u32 padding;
};

struct member {
	__u32 signalled; // whether signals may hold entries for it
};

struct signal_key {
	__u32 tgid;
	__u32 signal;
};

struct signal_note {
	struct sender sender;
	__u32 fatal; // no later sender can be the killer
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct state);
} state SEC(".maps");

// The traced processes, by their number in the first PID namespace. It
// survives an exec from any thread.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 32768);
	__type(key, __u32);
	__type(value, struct member);
} tree SEC(".maps");

// Who sent each signal. Several can be pending, and only the exit tells which
// of them killed.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16384);
	__type(key, struct signal_key);
	__type(value, struct signal_note);
} signals SEC(".maps");

// The PIDs of an ExitWatch, as the observer sees them.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u8);
} watched SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4 << 20);
} events SEC(".maps");

static __always_inline struct state *get_state(void)
{
	__u32 zero = 0;
	return bpf_map_lookup_elem(&state, &zero);
}

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

static __always_inline struct pid *process_id(struct task_struct *task)
{
	return BPF_CORE_READ(task, signal, pids[PIDTYPE_TGID]);
}

static __always_inline struct upid *number_at(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(pid->numbers) +
	       (__u64)level * bpf_core_type_size(struct upid);
}

// visible_pid is the process's number in the observer's namespace, or 0.
static __always_inline __u32 visible_pid(struct state *s, struct task_struct *task)
{
	struct pid *pid = process_id(task);
	if (BPF_CORE_READ(pid, level) < s->observer_level)
		return 0;
	struct upid *number = number_at(pid, s->observer_level);
	if ((__u64)BPF_CORE_READ(number, ns) != s->observer_namespace)
		return 0;
	return BPF_CORE_READ(number, nr);
}

static __always_inline bool all_threads_exiting(struct task_struct *task)
{
	return BPF_CORE_READ(task, signal, live.counter) == 0;
}

static __always_inline void read_comm(char (*comm)[TASK_COMM_LEN], struct task_struct *task)
{
	BPF_CORE_READ_STR_INTO(comm, task, group_leader, comm);
}

static __always_inline void describe(struct state *s, struct header *h, enum kind kind,
				     struct task_struct *task)
{
	h->time = bpf_ktime_get_ns();
	h->kind = kind;
	h->pid = visible_pid(s, task);
	h->ppid = visible_pid(s, BPF_CORE_READ(task, group_leader, real_parent));
	read_comm(&h->comm, task);
}

static __always_inline void count_lost(struct state *s)
{
	__sync_fetch_and_add(&s->lost, 1);
}

// The kernel wakes the reader only if it has caught up, so a reader that pauses
// between batches costs the tree one wake-up a batch.
static __always_inline void emit(struct state *s, void *record, __u64 size)
{
	if (bpf_ringbuf_output(&events, record, size, 0))
		count_lost(s);
}

// nudge wakes the reader with a record that is no event. It can fail only when
// the ring is full, and then the reader has a reason to look already.
static __always_inline void nudge(void)
{
	__u64 nothing = 0;
	bpf_ringbuf_output(&events, &nothing, sizeof(nothing), 0);
}

// join reports whether it added the process to the tree.
static __always_inline bool join(struct state *s, __u32 tgid)
{
	struct member member = {};
	// Counting first keeps alive from touching 0 early.
	__sync_fetch_and_add(&s->alive, 1);
	// Not long: older kernels leave the upper half of the result unset.
	int err = bpf_map_update_elem(&tree, &tgid, &member, BPF_NOEXIST);
	if (!err)
		return true;
	__sync_fetch_and_add(&s->alive, -1);
	if (err != -EEXIST)
		count_lost(s);
	return false;
}

// count_departure follows a successful delete from the tree, and its event.
static __always_inline void count_departure(struct state *s)
{
	__sync_fetch_and_add(&s->alive, -1);
	if (s->root_pid && *(volatile __u64 *)&s->alive == 0)
		nudge();
}

// identify notes who reads the iterator. Unlike /proc, this works in every
// namespace.
SEC("iter/task")
int identify(struct bpf_iter__task *ctx)
{
	struct state *s = get_state();
	if (!s)
		return 0;
	struct pid *pid = process_id(current_task());
	s->observer_level = BPF_CORE_READ(pid, level);
	struct upid *number = number_at(pid, s->observer_level);
	s->observer_namespace = (__u64)BPF_CORE_READ(number, ns);
	s->observer_tgid = bpf_get_current_pid_tgid() >> 32;
	s->identified_at = bpf_ktime_get_ns();

	char done = 0;
	bpf_seq_write(ctx->meta->seq, &done, 1);
	return 0;
}

// adopt adds the root, and the children of members, writing a byte for each.
SEC("iter/task")
int adopt(struct bpf_iter__task *ctx)
{
	struct state *s = get_state();
	struct task_struct *task = ctx->task;
	if (!s || !task)
		return 0;
	__u32 tgid = BPF_CORE_READ(task, tgid);
	if (BPF_CORE_READ(task, pid) != tgid || all_threads_exiting(task))
		return 0;
	if (visible_pid(s, task) != s->root_pid) {
		// An observer inside the tree would wait for its own exit.
		__u32 parent = BPF_CORE_READ(task, real_parent, tgid);
		if (tgid == s->observer_tgid || !bpf_map_lookup_elem(&tree, &parent))
			return 0;
	}
	if (!join(s, tgid))
		return 0;
	// It may have passed on_exit just before it joined.
	if (all_threads_exiting(task) && !bpf_map_delete_elem(&tree, &tgid))
		count_departure(s);

	char adopted = 0;
	bpf_seq_write(ctx->meta->seq, &adopted, 1);
	return 0;
}

// The tracepoint fires before the child first runs.
SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *ctx)
{
	struct state *s = get_state();
	if (!s)
		return 0;
	__u32 parent = bpf_get_current_pid_tgid() >> 32;
	bool from_observer = !s->root_pid && parent == s->observer_tgid;
	if (!from_observer && !bpf_map_lookup_elem(&tree, &parent))
		return 0;
	struct task_struct *child = (void *)ctx->args[1];
	__u32 tgid = BPF_CORE_READ(child, tgid);
	if (tgid == parent || !join(s, tgid))
		return 0;

	struct header record = {};
	describe(s, &record, KIND_FORK, child);
	emit(s, &record, sizeof(record));
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *ctx)
{
	struct state *s = get_state();
	__u32 tgid = bpf_get_current_pid_tgid() >> 32;
	if (!s || !bpf_map_lookup_elem(&tree, &tgid))
		return 0;
	struct linux_binprm *binary = (void *)ctx->args[2];

	struct exec_record record = {};
	describe(s, &record.header, KIND_EXEC, current_task());
	__u64 length = bpf_probe_read_kernel_str(record.path, sizeof(record.path),
						 BPF_CORE_READ(binary, filename));
	if (length > sizeof(record.path))
		length = 0;
	emit(s, &record, sizeof(record.header) + length);
	return 0;
}

static __always_inline __u32 wait_status(struct task_struct *task)
{
	if (BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT)
		return BPF_CORE_READ(task, signal, group_exit_code);
	return BPF_CORE_READ(task, group_leader, exit_code);
}

static __always_inline void find_killer(struct exit_record *record, __u32 tgid)
{
	struct signal_key key = { tgid, record->header.status & 0x7f };
	struct signal_note *note = bpf_map_lookup_elem(&signals, &key);
	if (!note)
		return;
	record->sender = note->sender;
	// The OOM killer's signal looks like any other of the kernel's, but it
	// goes on to mark its victim.
	struct task_struct *task = current_task();
	if (key.signal == SIGKILL && record->sender.cause == CAUSE_KERNEL &&
	    BPF_CORE_READ(task, signal, oom_mm))
		record->sender.cause = CAUSE_OOM;
}

static __always_inline void forget_signals(__u32 tgid)
{
	for (__u32 signal = 1; signal <= NSIG; signal++) {
		struct signal_key key = { tgid, signal };
		bpf_map_delete_elem(&signals, &key);
	}
}

SEC("raw_tp/sched_process_exit")
int on_exit(struct bpf_raw_tracepoint_args *ctx)
{
	struct state *s = get_state();
	struct task_struct *task = current_task();
	__u32 tgid = bpf_get_current_pid_tgid() >> 32;
	struct member *member = bpf_map_lookup_elem(&tree, &tgid);
	if (!s || !member || !all_threads_exiting(task))
		return 0;
	bool signalled = member->signalled;
	// Several threads can get this far, but only one delete succeeds.
	if (bpf_map_delete_elem(&tree, &tgid))
		return 0;

	struct exit_record record = {};
	describe(s, &record.header, KIND_EXIT, task);
	record.header.status = wait_status(task);
	record.lifetime = record.header.time - BPF_CORE_READ(task, group_leader, start_time);
	if (signalled) {
		find_killer(&record, tgid);
		forget_signals(tgid);
	}
	emit(s, &record, sizeof(record));
	count_departure(s);
	return 0;
}

#define BIT(signal) (1ULL << ((signal) - 1))
#define NEVER_FATAL                                                                 \
	(BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGSTOP) | BIT(SIGTSTP) | BIT(SIGTTIN) | \
	 BIT(SIGTTOU) | BIT(SIGURG) | BIT(SIGWINCH))
#define FAULTS (BIT(SIGILL) | BIT(SIGTRAP) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGSEGV))
#define FAILED_WRITES (BIT(SIGPIPE) | BIT(SIGXFSZ))

static __always_inline enum cause classify(__u32 signal, struct kernel_siginfo *info, bool to_self)
{
	if ((__u64)info == SEND_SIG_PRIV)
		return CAUSE_KERNEL;
	// This stands for the running process. It covers cgroup.kill, parent-death
	// signals and, on some kernels, kill itself; but also a failed write.
	if ((__u64)info == SEND_SIG_NOINFO)
		return to_self && BIT(signal) & FAILED_WRITES ? CAUSE_KERNEL : CAUSE_PROCESS;
	int code = BPF_CORE_READ(info, si_code);
	if (code == SI_USER || code == SI_QUEUE || code == SI_TKILL)
		return CAUSE_PROCESS;
	return code > 0 && BIT(signal) & FAULTS ? CAUSE_FAULT : CAUSE_KERNEL;
}

// seals_fate reports whether the target is bound to die, now that the signal
// is pending.
static __always_inline bool seals_fate(struct task_struct *target, __u32 signal)
{
	if (BPF_CORE_READ(target, signal, flags) & SIGNAL_GROUP_EXIT)
		return true;
	// A signal that dumps core, or whose target is stopped, acts only when the
	// target next runs.
	struct sighand_struct *handlers = BPF_CORE_READ(target, sighand);
	struct k_sigaction *action = (void *)handlers + bpf_core_field_offset(handlers->action) +
				     (__u64)(signal - 1) * bpf_core_type_size(struct k_sigaction);
	__u64 blocked = BPF_CORE_READ(target, blocked.sig[0]) |
			BPF_CORE_READ(target, real_blocked.sig[0]);
	return !BPF_CORE_READ(action, sa.sa_handler) && !(blocked & BIT(signal)) &&
	       !BPF_CORE_READ(target, ptrace);
}

// The tracepoint fires under the target's signal lock, so runs for one target
// do not overlap, and the target cannot act on the signal until this returns.
SEC("raw_tp/signal_generate")
int on_signal(struct bpf_raw_tracepoint_args *ctx)
{
	__u32 signal = ctx->args[0];
	struct kernel_siginfo *info = (void *)ctx->args[1];
	struct task_struct *target = (void *)ctx->args[2];
	int result = ctx->args[4];
	if (signal < 1 || signal > NSIG || BIT(signal) & NEVER_FATAL)
		return 0;
	if (result != TRACE_SIGNAL_DELIVERED && result != TRACE_SIGNAL_LOSE_INFO)
		return 0;
	struct state *s = get_state();
	struct signal_key key = { BPF_CORE_READ(target, tgid), signal };
	struct member *member = bpf_map_lookup_elem(&tree, &key.tgid);
	if (!s || !member)
		return 0;
	struct signal_note *earlier = bpf_map_lookup_elem(&signals, &key);
	if (earlier && earlier->fatal)
		return 0;

	struct signal_note note = { .fatal = seals_fate(target, signal) };
	note.sender.cause = classify(signal, info, key.tgid == bpf_get_current_pid_tgid() >> 32);
	if (note.sender.cause == CAUSE_PROCESS) {
		note.sender.pid = visible_pid(s, current_task());
		read_comm(&note.sender.comm, current_task());
	}
	if (earlier) {
		*earlier = note;
		return 0;
	}
	member->signalled = true;
	if (bpf_map_update_elem(&signals, &key, &note, BPF_NOEXIST))
		count_lost(s);
	// It is dying of something else, and on_exit may have tidied up already.
	if (all_threads_exiting(target))
		bpf_map_delete_elem(&signals, &key);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_watched_exit(struct bpf_raw_tracepoint_args *ctx)
{
	struct state *s = get_state();
	struct task_struct *task = current_task();
	if (!s || !all_threads_exiting(task))
		return 0;
	__u32 pid = visible_pid(s, task);
	if (bpf_map_lookup_elem(&watched, &pid))
		nudge();
	return 0;
}
