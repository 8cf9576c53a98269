// Package agents tests how ps shows agents that were never wrapped, and what a wrapped
// agent's stop leaves. Scripts stand in for the agents; test/real/hosts has real ones.
package agents
