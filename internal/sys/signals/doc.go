// Package signals names signals, and catches all of them for a process whose
// job is to pass them on.
//
// On Linux for amd64 and arm64 it installs a handler of its own. os/signal
// cannot tell Ctrl-C from kill -INT or the runtime's SIGURG from a user's, never
// delivers SIGPROF or signals 32 to 34, and takes over a millisecond to set up.
// Other targets use os/signal, with those limits.
package signals
