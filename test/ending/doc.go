// Package ending tests from end to end that every way to end something follows one plan,
// and that with no flags it leaves what is wanted.
package ending
