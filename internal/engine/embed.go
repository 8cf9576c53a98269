package engine

import (
	"encoding/base64"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/wire"
)

// FrontArgs returns the arguments that make a program which calls Serve run
// the config, as the diewith command would. The command's own arguments stay
// in plain sight, as they are there.
func FrontArgs(config Config) []string {
	command := config.Args
	config.Args = nil
	return append([]string{frontName, base64.RawStdEncoding.EncodeToString(wire.Append(nil, &config))}, command...)
}

// IsFront reports whether args came from FrontArgs.
func IsFront(args []string) bool { return len(args) > 1 && args[0] == frontName }

func serveFront(args []string, hooks Hooks) Outcome {
	setProcessName(frontName)
	var config Config
	encoded, err := base64.RawStdEncoding.DecodeString(args[0])
	if err == nil {
		err = wire.Decode(encoded, &config)
	}
	if err == nil {
		err = CheckNotSetuid()
	}
	if err != nil {
		return fail(eventlog.New(eventlog.Options{}, unix.Stderr), ExitUsage, err)
	}
	config.Args = args[1:]
	return Run(config, hooks)
}
