//go:build !linux

package main

import "errors"

func takeUp(string) error { return errors.ErrUnsupported }
