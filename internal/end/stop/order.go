package stop

import "time"

// Order says who gets a stop's first signal. The zero value is ParentsFirst.
type Order string

// The orders.
const (
	ParentsFirst Order = "parents-first"
	All          Order = "all"
	MainFirst    Order = "main-first"
)

// NewPolicy returns the policy of a stop with that grace period and order.
func NewPolicy(grace time.Duration, order Order) Policy {
	return Policy{
		Grace: grace, SignalGrace: grace,
		MainFirst: order == MainFirst, ParentsFirst: order == ParentsFirst || order == "", ReadersLast: order != All,
	}
}
