// Package doctor finds out what this machine offers, by using it.
package doctor
