// Package limits tests --max-memory and --max-processes.
package limits
