// Package programs tests diewith around real programs, hosts and sandboxes that
// have gone wrong under a wrapper. Its npm packages come from
// npm ci --prefix test/real/programs.
package programs
