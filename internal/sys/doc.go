// Package sys holds one package for each aspect of the operating system. They
// hide the differences between kernels, and decide nothing about a run.
package sys
