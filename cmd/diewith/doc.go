// Diewith runs a command and makes sure that its whole process tree dies with
// whatever launched it.
//
//	diewith [flags] -- COMMAND [ARG...]
//
// Run diewith -h for the flags and the subcommands.
package main
