package tree

import (
	"slices"
	"strings"
)

// MarkerVariable lists the runs that a process is inside, outermost first,
// separated by commas.
const MarkerVariable = "DIEWITH_RUNS"

// RunsIn returns the runs that an environment names.
func RunsIn(environment []string) []string {
	for _, entry := range environment {
		if list, found := strings.CutPrefix(entry, MarkerVariable+"="); found && list != "" {
			return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
		}
	}
	return nil
}

// WithRun returns a copy of an environment that names one more run.
func WithRun(environment []string, run string) []string {
	marker := MarkerVariable + "=" + strings.Join(append(RunsIn(environment), run), ",")
	return append(slices.DeleteFunc(slices.Clone(environment), func(entry string) bool {
		return strings.HasPrefix(entry, MarkerVariable+"=")
	}), marker)
}
