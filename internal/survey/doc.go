// Package survey holds the packages that look at the whole machine from outside any
// run, and end a part of it: the ledger's runs, leftovers, and doctor's checks.
package survey
