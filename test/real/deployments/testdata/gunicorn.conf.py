bind = "127.0.0.1:8080"
timeout = 0
graceful_timeout = 120
