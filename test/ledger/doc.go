// Package ledger holds the end-to-end tests of the ledger, ps, sweep and guard.
package ledger
