package watch

// Confirm lets a test stand in for a parent that dies while it is being pinned.
var Confirm = Target.confirm
