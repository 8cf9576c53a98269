//go:build !linux || fallback

package platform

// Portable says that this build does without Linux's process calls.
const Portable = true
