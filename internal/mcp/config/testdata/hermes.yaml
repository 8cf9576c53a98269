mcp_servers:
  time:
    command: uvx
    args: ["mcp-server-time"]
    env:
      KEY: SECRET-1
  mine:
    command: ~/bin/server
