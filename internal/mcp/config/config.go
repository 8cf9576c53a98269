// Package config puts diewith in front of the servers in MCP hosts' config
// files, and takes it out again.
//
// A file is parsed into nodes that know their place in its text. A change is a
// few splices into that text, so every other byte stays as it was.
package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Config is a file as it was when it was read.
type Config struct {
	Location
	// Servers are in the file's order.
	Servers []*Server
	// Travels says how a user's config reaches places that may have no diewith, or is "".
	Travels string

	content []byte
	doc     *document
	wrapper Wrapper
}

// Read reads a config. An error names the file and, if it is broken, the line.
func Read(location Location, wrapper Wrapper) (*Config, error) {
	content, err := readFile(location.Path)
	if err != nil {
		return nil, err
	}
	return load(location, content, wrapper)
}

func load(location Location, content []byte, wrapper Wrapper) (*Config, error) {
	text := withoutByteOrderMark(content)
	format := formatOf(text)
	if location.UserLevel {
		format = location.host.format
	}
	doc, err := parse(text, format, location.selection())
	if broken, ok := errors.AsType[*syntaxError](err); ok {
		return nil, fmt.Errorf("%s:%w; the file was left alone", location.Path, broken)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w; the file was left alone", location.Path, err)
	}
	c := &Config{Location: location, content: content, doc: doc, wrapper: wrapper}
	if !c.findServers() && location.host == nil && !location.Unasked {
		return nil, fmt.Errorf("%s: it has no table of MCP servers, such as mcpServers; name a host's config", location.Path)
	}
	slices.SortStableFunc(c.Servers, func(a, b *Server) int { return cmp.Compare(a.entry.keyStart, b.entry.keyStart) })
	line, counted := 1, 0
	for _, s := range c.Servers {
		line, counted = line+bytes.Count(text[counted:s.entry.keyStart], []byte("\n")), s.entry.keyStart
		s.Line = line
		s.understand(wrapper)
	}
	return c, nil
}

// selection leaves out what hosts keep beside their servers, which can be megabytes of history.
func (l Location) selection() selection {
	if l.plugin != nil {
		return nil
	}
	paths := []string{"tools/sandbox", "sandbox"} // Gemini CLI's
	for _, host := range hosts() {
		paths = append(paths, host.tables...)
	}
	return selecting(paths...)
}

// possibleHosts returns the hosts that may read the file, the likeliest first.
func (c *Config) possibleHosts() []*Host {
	switch {
	case c.UserLevel:
		return []*Host{c.host}
	case c.host != nil:
		return append([]*Host{c.host}, hosts()...)
	case c.doc.root.get("projects").is(kindTable):
		return append([]*Host{hostOf(claudeCode)}, hosts()...)
	}
	return hosts()
}

// findServers reports whether the file has a table for servers, even an empty one.
func (c *Config) findServers() (found bool) {
	if c.plugin != nil {
		visitTables(c.plugin.table(c.doc.root), nil, "", func(table *node, _ string) {
			for _, entry := range table.children {
				c.Servers = append(c.Servers, &Server{Host: c.host, Name: entry.key, entry: entry})
			}
		})
		return true
	}
	claimed := map[string]bool{}
	for _, host := range c.possibleHosts() {
		for _, path := range host.tables {
			if host.format != c.doc.format || claimed[path] {
				continue
			}
			claimed[path] = true
			visitTables(c.doc.root, strings.Split(path, "/"), "", func(table *node, project string) {
				found = true
				for _, entry := range table.children {
					if owner := ownerOf(entry, table, path, host); owner != nil {
						c.Servers = append(c.Servers, &Server{Host: owner, Name: entry.key, Project: project, entry: entry})
					}
				}
			})
		}
	}
	return found
}

func visitTables(n *node, path []string, project string, visit func(table *node, project string)) {
	switch {
	case !n.is(kindTable):
	case len(path) == 0:
		visit(n, project)
	case path[0] == "*":
		for _, child := range n.children {
			visitTables(child, path[1:], child.key, visit)
		}
	default:
		for _, child := range n.all(path[0]) {
			visitTables(child, path[1:], project, visit)
		}
	}
}

// ownerOf returns the host of an entry, or nil for one of the settings that
// some hosts keep among their servers.
func ownerOf(entry, table *node, path string, host *Host) *Host {
	// In OpenCode's first layout, a server may have the name of a key of the second.
	isServer := func(n *node) bool { return n.get("type").is(kindString) || n.get("command").is(kindList) }
	switch path {
	case "mcp":
		if !entry.is(kindTable) || (entry.key == "servers" || entry.key == "timeout") && !isServer(entry) {
			return nil
		}
	case "mcp/servers":
		if !entry.is(kindTable) || (entry.key == "environment" || entry.key == "headers" || entry.key == "oauth") && isServer(table) {
			return nil
		}
		if entry.get("command").is(kindString) { // OpenCode's is a list
			return hostOf(vsCode)
		}
	case "extensions":
		if kind := entry.get("type"); kind != nil && (kind.value == "builtin" || kind.value == "platform") {
			return nil
		}
	}
	return host
}
