// Package inits tests diewith as an init: as PID 1, in containers, in the place
// of other inits, on terminals and under service managers.
package inits
