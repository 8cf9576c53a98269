// Package sweep matches the ledger's records with the process table, and ends
// the trees that it finds.
package sweep
