//go:build linux || darwin || freebsd || openbsd || netbsd

package early

import (
	"math"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/usage"
)

func limitFlags(request *plan.Request) flags.Set {
	return under("Limits, which end the job that grew, or else the run with 122", flags.Set{
		{
			Long: "max-memory", Value: "SIZE", Set: flags.Into(&request.Limits.Memory, parseSize),
			Help: "the most memory that the run may hold: 512M, 2G, 1.5GiB or 50%",
		},
		{
			Long: "max-processes", Value: "COUNT", Set: flags.Into(&request.Limits.Processes, parseProcesses),
			Help: "the most processes that the run may have, the command among them",
		},
	}...)
}

func parseSize(value string) (uint64, error) { return flags.Size(value, usage.Capacity) }

func parseProcesses(value string) (uint64, error) {
	count, err := flags.Number(value, "a number of processes", 1, math.MaxInt32)
	return uint64(count), err
}
