// Package conformance runs the Model Context Protocol's own test suite through the sleeping proxy.
package conformance
