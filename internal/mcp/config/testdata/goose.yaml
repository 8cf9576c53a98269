GOOSE_MODEL: gpt-4o
extensions:
  developer:
    type: builtin
  github:
    type: stdio
    cmd: npx # from npm
    args:
    - -y
    - '@scope/server'
    - 8080
    envs: {TOKEN: SECRET-1}
  web:
    type: streamable_http
    uri: https://example.com
