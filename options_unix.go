//go:build linux || darwin || freebsd || openbsd || netbsd

package diewith

import (
	"errors"
	"fmt"
	"slices"
)

// check reports a value that the command's flags would have refused.
func (o Options) check() error {
	switch {
	case !slices.Contains([]Order{"", OrderParentsFirst, OrderAll, OrderMainFirst}, o.Order):
		return fmt.Errorf("diewith: Options.Order is %q; use one of the Order constants", o.Order)
	case !slices.Contains([]Containment{"", ContainPIDNamespace, ContainCgroup}, o.Contain):
		return fmt.Errorf("diewith: Options.Contain is %q; use one of the Contain constants", o.Contain)
	case o.Timeout < 0:
		return fmt.Errorf("diewith: Options.Timeout is %s; use 0 for none", o.Timeout)
	case o.SpareNothing && o.spares():
		return errors.New("diewith: Options.SpareNothing ends every process, so it cannot spare any; drop it, or the other Spare options")
	case o.Contain != "" && o.spares():
		return errors.New("diewith: Options.Contain ends every process, so it cannot spare any; drop it, or the Spare options")
	}
	return nil
}
