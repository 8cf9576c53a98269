// Package containers tests that diewith mcp run ends a server's container, with real
// Podman. Its remote client stands in for Docker's: there too, a daemon owns the container.
package containers
