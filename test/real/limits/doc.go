// Package limits runs real programs near their limits, which must leave them alone.
// It needs root, and Debian's chromium, postgresql, gunicorn, make and gcc.
package limits
