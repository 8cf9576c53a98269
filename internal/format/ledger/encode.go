package ledger

import (
	"strconv"

	"github.com/diewith/diewith/internal/format/text"
)

// object builds one line of JSON. encoding/json would cost every run its
// reflection set-up; a test holds the two to the same result.
type object []byte

func (o object) key(name string) object {
	opener := byte(',')
	if len(o) == 0 {
		opener = '{'
	}
	return append(text.AppendJSON(append(o, opener), name), ':')
}

func (o object) text(name, value string) object { return text.AppendJSON(o.key(name), value) }

func (o object) number(name string, value int) object {
	return strconv.AppendInt(o.key(name), int64(value), 10)
}

// numbers takes at least one value.
func (o object) numbers(name string, values []int) object {
	o, opener := o.key(name), byte('[')
	for _, value := range values {
		o, opener = strconv.AppendInt(append(o, opener), int64(value), 10), ','
	}
	return append(o, ']')
}

func (o object) unsigned(name string, value uint64) object {
	return strconv.AppendUint(o.key(name), value, 10)
}

func (o object) flag(name string, value bool) object { return strconv.AppendBool(o.key(name), value) }

func (o object) list(name string, values []string) object {
	return text.AppendJSONList(o.key(name), values)
}

func (o object) process(name string, p Process) object {
	inner := object(nil).number("pid", p.PID).unsigned("birth", uint64(p.Birth))
	if p.Serial != 0 {
		inner = inner.unsigned("serial", p.Serial)
	}
	return append(append(o.key(name), inner...), '}')
}

func (o object) line() []byte { return append(o, "}\n"...) }

func (r *Record) encode() []byte {
	o := make(object, 0, 512).number("version", Version).text("id", r.ID).text("name", r.Name).text("scope", r.Scope).
		list("within", r.Within).text("boot", r.Boot).text("namespace", r.Namespace)
	if r.TimeNamespace != "" {
		o = o.text("time_namespace", r.TimeNamespace)
	}
	if r.Directory != "" {
		o = o.text("directory", r.Directory)
	}
	if r.Grace != "" {
		o = o.text("grace", r.Grace)
	}
	if r.Signal != 0 {
		o = o.number("signal", r.Signal).number("command_signal", r.CommandSignal)
	}
	if r.Order != "" {
		o = o.text("order", r.Order)
	}
	if r.SpareJobsInUse {
		o = o.flag("spare_jobs_in_use", true)
	}
	if r.SpareAgent != "" {
		o = o.text("spare_agent", r.SpareAgent)
	}
	if len(r.Adopters) > 0 {
		o = o.numbers("adopters", r.Adopters)
	}
	if r.Coalition != 0 {
		o = o.unsigned("coalition", r.Coalition)
	}
	if r.NoLauncher {
		o = o.flag("no_launcher", true)
	}
	if r.SpareInUse {
		o = o.flag("spare_in_use", true)
	}
	if r.NoSubreaper {
		o = o.flag("no_subreaper", true)
	}
	if r.Sleep != nil {
		inner := object(strconv.AppendInt(object(nil).flag("asleep", r.Sleep.Asleep).key("since"), r.Sleep.Since, 10)).text("why", r.Sleep.Why)
		if r.Sleep.Saved != 0 {
			inner = inner.unsigned("saved", r.Sleep.Saved)
		}
		o = append(append(o.key("sleep"), inner...), '}')
	}
	return o.number("uid", r.User).unsigned("tty", r.Terminal).
		process("launcher", r.Launcher).process("front", r.Front).process("keeper", r.Keeper).
		list("spare", r.Spare).flag("spare_detached", r.SpareDetached).
		text("contain", r.Contain).text("cgroup", r.Cgroup).line()
}

func (s Spawn) encode() []byte {
	return object(nil).process("command", s.Command).number("pgid", s.Group).number("sid", s.Session).
		text("session_token", s.SessionToken).line()
}
