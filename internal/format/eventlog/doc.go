// Package eventlog writes diewith's messages as text or JSON lines. Logging
// never blocks its caller: lines wait in a bounded queue, and those that do not
// fit are counted.
package eventlog
