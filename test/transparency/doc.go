// Package transparency tests that a program under diewith keeps the output, files,
// signals and clean-up that it has when it is run directly, and that diewith
// finds its launcher and its tree in awkward surroundings.
//
// docs/stopping.md has the differences that a user may meet. These are the rare ones:
//
//   - In a pipeline or the background, ps shows a small process called signal-witness, /bin/kill 0
//     can begin a stop, and a command that makes its own group cannot read the terminal.
//   - diewith suspends itself 10 ms after its command, so a SIGCONT in that instant needs
//     repeating. Time spent suspended counts towards the grace period.
//   - diewith keeps stderr open, and the --watch-fd descriptor and any inherited fcntl lock. As
//     PID 1 it keeps stdin and stdout too.
//   - Before main, the Go runtime resets ignored signals other than HUP, INT, CONT, TSTP, TTIN and
//     TTOU, and opens /dev/null for a closed standard stream. It refuses a malformed GOMEMLIMIT.
//     A fatal signal in the first milliseconds kills diewith itself.
//   - Where diewith has no signal handler of its own (all but Linux on amd64 and arm64, and the
//     portable variant), a very early Ctrl-C can be lost, and a suspended diewith cannot take
//     over from a killed keeper until it is resumed.
//   - On macOS and the BSDs, diewith stays suspended if someone else resumes the command.
package transparency
