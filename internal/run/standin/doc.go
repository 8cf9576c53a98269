// Package standin behaves as the simple inits do: one process, which forwards
// every signal, begins no stop, and exits when the command does.
//
// # Differences from the originals
//
//   - All: the help and the log are diewith's. Signals may be given by name. Descriptors,
//     LISTEN_PID and the like are handled as in a run. Signals that come at the same time may
//     swap. A signal that cannot be forwarded is only a warning, and a missing subreaper is no error.
//   - tini and catatonit: the command gets the terminal only if that is stdin and the init is in
//     its foreground, and the terminal is handed back afterwards. SIGABRT and the like are
//     forwarded if another process sent them.
//   - tini: -p fires once, when the parent process dies, and its signal goes to the command. There
//     is one verbose level, and no warning outside PID 1. A command that cannot run gives 126 or 127.
//   - dumb-init: an ignored SIGHUP or SIGINT stays ignored, so nohup works. On macOS and the BSDs,
//     an init that leads a session keeps the command in that session.
//   - catatonit: --version does not say "tini version", and CATATONIT_LOG is ignored. The command
//     starts with no signal blocked.
package standin
