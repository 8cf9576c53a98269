// Package end holds the packages that end a process tree. Every caller shares
// them: a keeper, sweep, orphans, guard and the library.
package end
